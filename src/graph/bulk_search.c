/*
 * bulk_search.c
 *	  Finding candidates for the edges of many nodes at once.
 *
 * Each node follows its nearest few branches down the tree of clusters, and is
 * compared with the members of the cells that it ends at.  A batch of nodes
 * takes each step together, grouped by branch, so that all distances come from
 * matrix products.  Cells do not overlap, so no node meets a candidate twice.
 */
#include "postgres.h"

#include "graph/pool.h"
#include "graph/bulk_search.h"

/* A layer no larger than this is compared all with all. */
#define SMALL_LAYER 2048

/* So is one for which that takes no more distances than this for each node of the index. */
#define UPPER_LAYER_BUDGET 256

/* Points that only sketch their vectors rank them so loosely that more must be nominated. */
#define SKETCH_SURPLUS 4

#define RADIX_BITS 11

/* How far ahead the visitors' pools are prefetched. */
#define PREFETCH_ROWS 4

/* A branch, and a member of the batch that is to be compared with what it holds. */
typedef struct Visit
{
	uint32 branch;
	uint32 position;
} Visit;

struct AnnBulkSearch
{
	const AnnClusterTree *tree;
	AnnSearchPlan plan;
	AnnPoints members; /* by position in the layer */
	AnnBlock block;

	/* The batch, and what each of its members has found so far. */
	uint32 first;
	uint32 count;
	AnnPools branches;
	AnnPools cells;
	AnnPools near;
	AnnPools spread;

	Visit *visits;
	Visit *spare_visits;
	uint32 nvisits;

	/* The comparison under way. */
	uint32 *visitors; /* positions */
	int nvisitors;
	uint32 first_column;
	AnnPools *target;
};

AnnSearchPlan
ann_bulk_search_plan(int layer, int degree, int ef_construction, bool sketched)
{
	AnnSearchPlan plan = {.layer = layer};

	plan.cells = Max(8, Min(ef_construction * 3 / 8, 256));
	plan.regions = 4 + plan.cells / 4;
	plan.near = Min(Max(ef_construction / 2, degree) * (sketched ? SKETCH_SURPLUS : 1), 256);
	plan.spread = Min(plan.cells * 2 / 3, 64);

	/* These cost next to nothing, and must lead from one cluster to another. */
	if (layer >= 2)
		plan.near = 256;
	return plan;
}

size_t
ann_bulk_search_space(const AnnSearchPlan *plan)
{
	return ann_pool_size(plan->regions) + ann_pool_size(plan->cells) + ann_pool_size(plan->near) +
		   ann_pool_size(plan->spread) + 2 * sizeof(Visit) * plan->cells + sizeof(uint32);
}

static const float *
get_member(void *arg, uint32 position, float *scratch)
{
	const AnnBulkSearch *search = arg;
	const AnnPoints *points = &search->tree->points;

	return points->get(points->arg, ann_layer_member(position, search->plan.layer), scratch);
}

static void
prefetch_member(void *arg, uint32 position)
{
	const AnnBulkSearch *search = arg;
	const AnnPoints *points = &search->tree->points;

	points->prefetch(points->arg, ann_layer_member(position, search->plan.layer));
}

static const int8 *
get_member_bytes(void *arg, uint32 position, float *scale)
{
	const AnnBulkSearch *search = arg;
	const AnnPoints *points = &search->tree->points;

	return points->get_bytes(points->arg, ann_layer_member(position, search->plan.layer), scale);
}

AnnBulkSearch *
ann_bulk_search_create(const AnnClusterTree *tree, const AnnSearchPlan *plan, uint32 max_batch)
{
	AnnBulkSearch *search = palloc0(sizeof(AnnBulkSearch));

	Assert(plan->regions <= plan->cells);

	search->tree = tree;
	search->plan = *plan;
	search->members = (AnnPoints){tree->points.dims, get_member,          search,
								  prefetch_member,   tree->points.origin, get_member_bytes};
	ann_block_init(&search->block, tree->points.dims);
	ann_pools_init(&search->branches, max_batch, plan->regions);
	ann_pools_init(&search->cells, max_batch, plan->cells);
	ann_pools_init(&search->near, max_batch, plan->near);
	ann_pools_init(&search->spread, max_batch, plan->spread);
	search->visits = palloc(sizeof(Visit) * max_batch * plan->cells);
	search->spare_visits = palloc(sizeof(Visit) * max_batch * plan->cells);
	search->visitors = palloc(max_batch * sizeof(uint32));
	return search;
}

static inline void
prefetch_pool(const AnnPools *pools, uint32 owner)
{
	const AnnPool *pool = ann_pool(pools, owner);

	__builtin_prefetch(pool->items + pool->count, 1);
}

static void
collect_row(void *arg, const AnnBlockRow *row)
{
	AnnBulkSearch *search = arg;
	uint32 owner = search->visitors[row->index] - search->first;
	AnnPool *pool = ann_pool(search->target, owner);
	float least = row->distances[row->nearest];

	if (row->index + PREFETCH_ROWS < search->nvisitors)
	{
		uint32 later = search->visitors[row->index + PREFETCH_ROWS] - search->first;

		prefetch_pool(search->target, later);
		if (search->target == &search->near)
			prefetch_pool(&search->spread, later);
	}

	if (least < pool->limit)
		ann_pool_offer_all(pool, search->target->keep, row->distances, search->block.count,
						   search->first_column);
	if (search->target == &search->near)
		ann_pool_offer(ann_pool(&search->spread, owner), search->spread.keep, least,
					   search->first_column + row->nearest);
}

/* Offer to the visitors' pools the numbers from "first" to "end": positions, or else branches. */
static void
compare_range(AnnBulkSearch *search, uint32 first, uint32 end, AnnPools *target)
{
	AnnBlock *block = &search->block;
	bool positions = target == &search->near;

	for (; first < end; first += block->count)
	{
		uint32 blocks_left = (end - first - 1) / block->capacity + 1;
		int count = (int) ((end - first) / blocks_left);

		if (positions)
			for (int i = 0; i < count; i++)
				ann_points_copy(&search->members, first + i, ann_block_point(block, i));
		else
			search->tree->read_centroids(search->tree->arg, first, count, block->points);
		ann_block_prepare(block, count, search->members.origin);

		search->first_column = first;
		search->target = target;
		ann_block_compare(block, &search->members, search->visitors, search->nvisitors,
						  positions ? first : ANN_BLOCK_FOREIGN, collect_row, search);
	}
}

static bool
layer_is_small(const AnnBulkSearch *search)
{
	uint64 size = ann_layer_size(search->tree->nodes, search->plan.layer);

	return size <= SMALL_LAYER || size * size <= (uint64) UPPER_LAYER_BUDGET * search->tree->nodes;
}

/* A cell holds too few members of an upper layer, so there a region takes its place. */
static void
visit_branch(AnnBulkSearch *search, uint32 number)
{
	int layer = search->plan.layer;
	AnnBranch branch;

	search->tree->read_branch(search->tree->arg, number, &branch);
	if (branch.kind == ANN_BRANCH_CELL || (branch.kind == ANN_BRANCH_REGION && layer > 0) ||
		layer_is_small(search))
		compare_range(search, ann_layer_size(branch.first_node, layer),
					  ann_layer_size(branch.first_node + branch.nodes, layer), &search->near);
	else
		compare_range(search, branch.first_child, branch.first_child + branch.children,
					  branch.kind == ANN_BRANCH_FORK ? &search->branches : &search->cells);
}

/* A radix sort by branch.  It is stable, which keeps each branch's visitors in order. */
static void
sort_visits(AnnBulkSearch *search)
{
	uint32 all_bits = 0;

	for (uint32 i = 0; i < search->nvisits; i++)
		all_bits |= search->visits[i].branch;

	for (int shift = 0; shift < 32 && all_bits >> shift != 0; shift += RADIX_BITS)
	{
		uint32 starts[(1 << RADIX_BITS) + 1] = {0};
		Visit *from = search->visits;
		Visit *to = search->spare_visits;

		for (uint32 i = 0; i < search->nvisits; i++)
			starts[(from[i].branch >> shift) % (1 << RADIX_BITS) + 1]++;
		for (int digit = 0; digit < 1 << RADIX_BITS; digit++)
			starts[digit + 1] += starts[digit];
		for (uint32 i = 0; i < search->nvisits; i++)
			to[starts[(from[i].branch >> shift) % (1 << RADIX_BITS)]++] = from[i];
		search->visits = to;
		search->spare_visits = from;
	}
}

static void
pay_visits(AnnBulkSearch *search)
{
	sort_visits(search);
	for (uint32 next = 0; next < search->nvisits;)
	{
		uint32 branch = search->visits[next].branch;

		search->nvisitors = 0;
		while (next < search->nvisits && search->visits[next].branch == branch)
			search->visitors[search->nvisitors++] = search->visits[next++].position;
		visit_branch(search, branch);
	}
	search->nvisits = 0;
}

/* Plan a visit to the nearest branch in each pool, which leaves the pool. */
static void
plan_nearest_visits(AnnBulkSearch *search, AnnPools *pools)
{
	for (uint32 owner = 0; owner < search->count; owner++)
	{
		AnnPool *pool = ann_pool(pools, owner);
		int nearest = 0;

		ann_pool_trim(pool, pools->keep, pools->keep);
		if (pool->count == 0)
			continue;
		for (int i = 1; i < pool->count; i++)
			if (pool->items[i] < pool->items[nearest])
				nearest = i;
		search->visits[search->nvisits++] =
			(Visit){ann_ranked_number(pool->items[nearest]), search->first + owner};
		pool->items[nearest] = pool->items[--pool->count];
	}
}

/* Plan a visit to every branch in the pools, which are left empty. */
static void
plan_all_visits(AnnBulkSearch *search, AnnPools *pools)
{
	for (uint32 owner = 0; owner < search->count; owner++)
	{
		AnnPool *pool = ann_pool(pools, owner);

		ann_pool_trim(pool, pools->keep, pools->keep);
		for (int i = 0; i < pool->count; i++)
			search->visits[search->nvisits++] =
				(Visit){ann_ranked_number(pool->items[i]), search->first + owner};
	}
	ann_pools_clear(pools, search->count);
}

void
ann_bulk_search_run(AnnBulkSearch *search, uint32 first, uint32 count)
{
	search->first = first;
	search->count = count;
	ann_pools_clear(&search->branches, count);
	ann_pools_clear(&search->cells, count);
	ann_pools_clear(&search->near, count);
	ann_pools_clear(&search->spread, count);

	for (uint32 i = 0; i < count; i++)
		search->visits[search->nvisits++] = (Visit){ANN_ROOT_BRANCH, first + i};
	while (search->nvisits > 0)
	{
		pay_visits(search);
		plan_all_visits(search, &search->branches);
	}

	/* The nearest cell goes first, to set a limit that most of the others' members miss. */
	plan_nearest_visits(search, &search->cells);
	pay_visits(search);
	plan_all_visits(search, &search->cells);
	pay_visits(search);
}

int
ann_bulk_search_result(AnnBulkSearch *search, uint32 position, AnnNodeId *nodes)
{
	AnnPool *near = ann_pool(&search->near, position - search->first);
	AnnPool *spread = ann_pool(&search->spread, position - search->first);
	int layer = search->plan.layer;
	AnnRanked farthest = 0;
	int count = 0;

	ann_pool_trim(near, search->near.keep - search->near.keep / 8, search->near.keep);
	ann_pool_trim(spread, search->spread.keep, search->spread.keep);
	for (int i = 0; i < near->count; i++)
	{
		nodes[count++] = ann_layer_member(ann_ranked_number(near->items[i]), layer);
		farthest = Max(farthest, near->items[i]);
	}
	for (int i = 0; i < spread->count; i++)
		if (spread->items[i] > farthest)
			nodes[count++] = ann_layer_member(ann_ranked_number(spread->items[i]), layer);
	return count;
}
