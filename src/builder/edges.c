/*
 * edges.c
 *	  The last phases: choosing each layer's edges, and writing them to the index.
 *
 * Members take batches of nodes, choose their edges, and send each edge to both
 * of its ends through a temporary file.  Then they take ranges of nodes, and join
 * what has arrived into lists.
 */
#include "postgres.h"

#include <math.h>

#include "builder/cache.h"
#include "builder/tree.h"
#include "index/options.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "storage/links.h"
#include "storage/load.h"
#include "utils/memutils.h"

/*
 * A larger batch reads fewer cells for each node, but its pools leave the CPU's
 * cache.  The more cells a layer has, the more the reading counts.
 */
#define USUAL_BATCH 32768
#define MAX_BATCH 131072
#define BATCHES_WANTED 32

#define MIN_RANGE 2048

/* One part in this many of the working memory buffers edges, and the rest holds a batch. */
#define BUFFER_SHARE 8

/* The least buffer for each bucket of edges.  Ranges share buckets if that leaves too few. */
#define MIN_BUCKET_BYTES 1024

/* What one end of an edge is told of it. */
typedef struct EdgeEnd
{
	uint32 position;
	AnnNodeId other;
	float distance; /* negated if the other end chose the edge */
} EdgeEnd;

typedef struct Linker
{
	AnnBuild *build;
	int layer;
	uint32 members;
	AnnCodeCache *cache;
	size_t working_memory; /* what the cache leaves */
	AnnSearchPlan plan;
	AnnEdgeRule rule;

	AnnSpill *ends;
	int range_bits;  /* a range is this power of two of positions, */
	int bucket_bits; /* and so is a bucket */

	/* The range being joined. */
	uint32 first;
	uint32 count;
	AnnPools own;
	AnnPools reverse;
} Linker;

static uint32
pieces(uint32 count, int bits)
{
	return ((count - 1) >> bits) + 1;
}

static int
reverse_edges_kept(const Linker *linker)
{
	return Min(linker->rule.degree * 3 / 2, ANN_MAX_MEASURED - linker->rule.degree);
}

/* Small ranges stay in the CPU's cache, so they grow only to keep the buckets few. */
static void
create_spill(Linker *linker)
{
	size_t buffers = Min(linker->working_memory / BUFFER_SHARE, 8 * 1024 * 1024);
	size_t node_size = ann_pool_size(linker->rule.degree / 2 + 1) +
					   ann_pool_size(reverse_edges_kept(linker)) +
					   linker->build->store->links[0].record_size;
	int fitting_bits = pg_leftmost_one_pos64(linker->working_memory / node_size);

	linker->bucket_bits = pg_leftmost_one_pos32(MIN_RANGE);
	while (pieces(linker->members, linker->bucket_bits) > buffers / MIN_BUCKET_BYTES ||
		   (pieces(linker->members, linker->bucket_bits) > 256 &&
			linker->bucket_bits < Min(fitting_bits, 16)))
		linker->bucket_bits++;
	linker->range_bits = Min(linker->bucket_bits, fitting_bits);
	linker->ends =
		ann_spill_create(linker->build->team, psprintf("edges%d", linker->layer), ANN_SPILL_TEAM,
						 sizeof(EdgeEnd), pieces(linker->members, linker->bucket_bits), buffers);
}

static void
send_end(Linker *linker, AnnNodeId node, AnnNodeId other, float distance)
{
	uint32 position = ann_layer_position(node, linker->layer);
	EdgeEnd *end = ann_spill_add(linker->ends, position >> linker->bucket_bits);

	*end = (EdgeEnd){position, other, distance};
}

static void
choose_edges_of(Linker *linker, AnnBulkSearch *search, uint32 position)
{
	AnnNodeId node = ann_layer_member(position, linker->layer);
	AnnNodeId candidates[ANN_MAX_MEASURED];
	AnnRanked edges[ANN_MAX_LINKS];
	int count = ann_bulk_search_result(search, position, candidates);

	CHECK_FOR_INTERRUPTS();
	count = ann_bulk_choose_edges(&linker->rule, node, candidates, count, edges);
	for (int i = 0; i < count; i++)
	{
		send_end(linker, node, ann_ranked_number(edges[i]), ann_ranked_distance(edges[i]));
		send_end(linker, ann_ranked_number(edges[i]), node, -ann_ranked_distance(edges[i]));
	}
}

/* Batches are of one size, and as many as a multiple of the team, so that all end together. */
static uint32
count_batches(const Linker *linker)
{
	uint32 team_size = linker->build->team->size;
	uint64 largest = linker->working_memory / BUFFER_SHARE * (BUFFER_SHARE - 1) /
					 ann_bulk_search_space(&linker->plan);
	uint32 wanted = Max(USUAL_BATCH, Min(MAX_BATCH, linker->members / BATCHES_WANTED));
	uint64 rounds;

	largest = Min(largest, Min(wanted, ann_code_cache_home_size(linker->cache)));
	rounds = (linker->members - 1) / (largest * team_size) + 1;
	return Min(rounds * team_size, linker->members);
}

static void
choose_edges(Linker *linker)
{
	AnnBuild *build = linker->build;
	AnnClusterTree tree = {build->store->meta.counters.nodes, ann_code_cache_points(linker->cache),
						   ann_tree_read_branch, ann_tree_read_centroids, build};
	uint32 batches = count_batches(linker);
	AnnBulkSearch *search =
		ann_bulk_search_create(&tree, &linker->plan, (linker->members - 1) / batches + 1);
	uint32 batch;

	ann_team_begin_phase(build->team, ANN_PHASE_CHOOSE_EDGES, linker->members);
	while (ann_team_next_task(build->team, batches, &batch))
	{
		uint32 first = (uint64) linker->members * batch / batches;
		uint32 end = (uint64) linker->members * (batch + 1) / batches;

		ann_code_cache_set_home(linker->cache, first, end - first);
		ann_bulk_search_run(search, first, end - first);
		for (uint32 position = first; position < end; position++)
			choose_edges_of(linker, search, position);
		ann_team_progress(build->team, end - first);
	}
	ann_spill_finish(linker->ends);
}

static void
receive_ends(void *arg, const char *records, int count)
{
	Linker *linker = arg;
	const EdgeEnd *ends = (const EdgeEnd *) records;

	for (const EdgeEnd *end = ends; end < ends + count; end++)
	{
		const AnnPools *pools = signbit(end->distance) ? &linker->reverse : &linker->own;

		if (end->position - linker->first < linker->count)
			ann_pool_offer(ann_pool(pools, end->position - linker->first), pools->keep,
						   fabsf(end->distance), end->other);
	}
}

static void
join_range(Linker *linker, char *records)
{
	AnnStore *store = linker->build->store;
	size_t size = store->links[0].record_size;

	ann_pools_clear(&linker->own, linker->count);
	ann_pools_clear(&linker->reverse, linker->count);
	ann_spill_read(linker->ends, linker->first >> linker->bucket_bits, receive_ends, linker);

	memset(records, 0, linker->count * size);
	for (uint32 i = 0; i < linker->count; i++)
	{
		AnnLinkRecord *record = (AnnLinkRecord *) (records + i * size);
		uint32 position = linker->first + i;
		AnnNodeId next = position + 1 < linker->members
							 ? ann_layer_member(position + 1, linker->layer)
							 : ANN_NO_NODE;
		AnnPool *own = ann_pool(&linker->own, i);
		AnnPool *reverse = ann_pool(&linker->reverse, i);

		CHECK_FOR_INTERRUPTS();
		ann_pool_trim(reverse, linker->reverse.keep, linker->reverse.keep);
		record->count = ann_bulk_join_edges(&linker->rule, own->items, own->count, reverse->items,
											reverse->count, next, record->targets);
	}
	ann_load_links(store, linker->layer, linker->first, linker->count, records);
}

static void
write_edges(Linker *linker)
{
	AnnTeam *team = linker->build->team;
	uint32 largest = Min(linker->members, (uint32) 1 << linker->range_bits);
	char *records = palloc((size_t) largest * linker->build->store->links[0].record_size);
	uint32 range;

	ann_team_begin_phase(team, ANN_PHASE_WRITE_EDGES, linker->members);

	/* A pool is not cut down before it holds twice what it keeps, which a node's own never do. */
	ann_pools_init(&linker->own, largest, linker->rule.degree / 2 + 1);
	ann_pools_init(&linker->reverse, largest, reverse_edges_kept(linker));
	ann_code_cache_set_home(linker->cache, 0, 0);

	while (ann_team_next_task(team, pieces(linker->members, linker->range_bits), &range))
	{
		linker->first = range << linker->range_bits;
		linker->count = Min(largest, linker->members - linker->first);
		join_range(linker, records);
		ann_team_progress(team, linker->count);
	}
}

static void
run_step(Linker *linker, void (*step)(Linker *linker))
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg edges", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);

	step(linker);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	ann_team_wait(linker->build->team);
}

/*
 * The cache holds every code if that leaves half, or enough for the usual batch.
 * If not, a large batch saves more than a large cache does, so the cache gets what
 * a batch needs to be at home.
 */
static size_t
cache_memory(const Linker *linker)
{
	size_t memory = linker->build->team->memory;
	size_t slot = linker->build->store->codec.code_size + sizeof(AnnNodeId);
	size_t space = ann_bulk_search_space(&linker->plan);

	if ((uint64) slot * linker->members <= memory - Min(memory / 2, 2 * space * USUAL_BATCH))
		return slot * linker->members;
	return memory / (2 * slot + space) * 2 * slot;
}

static void
link_layer(AnnBuild *build, int layer, uint32 members)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg layer", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Linker linker = {.build = build, .layer = layer, .members = members};

	linker.plan = ann_bulk_search_plan(layer, ann_layer_degree(build->store, layer),
									   ann_index_options(build->team->index).ef_construction,
									   build->store->codec.quantizer == ANN_QUANTIZER_SPARSE);
	linker.cache = ann_code_cache_create(build->store, layer, cache_memory(&linker));
	linker.working_memory = build->team->memory - cache_memory(&linker);
	linker.rule =
		(AnnEdgeRule){ann_code_cache_measurer(linker.cache), ann_layer_degree(build->store, layer),
					  ann_layer_alpha(build->store, layer)};
	create_spill(&linker);
	run_step(&linker, choose_edges);
	run_step(&linker, write_edges);
	ann_spill_drop(linker.ends);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
ann_build_link(AnnBuild *build)
{
	for (int layer = ANN_MAX_LAYERS - 1; layer >= 0; layer--)
	{
		uint32 members = ann_layer_size(build->first_nodes[build->partitions], layer);

		if (members > 0)
			link_layer(build, layer, members);
	}
	FileClose(build->tree);
}
