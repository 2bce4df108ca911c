/*
 * insert.c
 *	  Adding a row.  src/README.md says why each step is safe to stop after.
 */
#include "postgres.h"

#include "index/options.h"
#include "index/am.h"
#include "index/codebook.h"
#include "index/encode.h"
#include "index/neighbours.h"
#include "index/reach.h"
#include "index/tuple.h"
#include "storage/graph.h"
#include "storage/links.h"
#include "storage/tidmap.h"
#include "utils/memutils.h"

/* A twin is usually found by a search this much narrower than the one for edges. */
#define TWIN_SEARCH_WIDTH 4

/* Lasts for a statement. */
typedef struct Inserter
{
	AnnStore *store;
	MemoryContext row_context;
} Inserter;

/* What a search of one layer found, nearest first. */
typedef struct Nearest
{
	AnnNodeId *nodes;
	int count;
} Nearest;

/* Half of the candidates come from the beam, and half from the nodes that it has scored. */
static Nearest
find_nearest(AnnSearch *search, int layer, int width)
{
	Nearest nearest = {palloc(width * sizeof(AnnNodeId)), 0};

	ann_search_descend(search, layer);
	ann_search_run(search, ann_beam(Max(width / 2, TWIN_SEARCH_WIDTH)));
	nearest.count = ann_search_best(search, width, nearest.nodes);
	return nearest;
}

/* Return the node that the row has joined, if any. */
static AnnNodeId
join_twin(AnnStore *store, const AnnTuple *tuple, Nearest nearest, int tries)
{
	for (int i = 0; i < Min(nearest.count, tries); i++)
		if (ann_rows_add(store, nearest.nodes[i], tuple->hash, &tuple->row))
			return nearest.nodes[i];
	return ANN_NO_NODE;
}

/* A stale edge can lead a search to the node's own slot, or to nodes on their way out. */
static int
keep_linkable(AnnStore *store, int layer, AnnNodeId node, Nearest nearest)
{
	int kept = 0;

	for (int i = 0; i < nearest.count; i++)
	{
		AnnLinks links;

		ann_links_read(store, layer, nearest.nodes[i], &links);
		if (nearest.nodes[i] != node && !links.retired)
			nearest.nodes[kept++] = nearest.nodes[i];
	}
	return kept;
}

/*
 * Give the node its edges in every layer, and only then the reverse ones, so
 * that whoever comes to it can go on.  Returns whether layer 0 leads to it.
 */
static bool
link_node(AnnStore *store, AnnGraph *graph, AnnNodeId entry, AnnNodeId node, Nearest bottom)
{
	AnnLinks links[ANN_MAX_LAYERS];
	int level = ann_node_level(node);
	bool reachable = false;
	AnnSearch search;

	if (level > 0 && entry != ANN_NO_NODE)
		ann_search_begin(&search, graph, entry);

	for (int layer = level; layer >= 0; layer--)
	{
		Nearest nearest = {NULL, 0};

		if (layer == 0)
			nearest = bottom;
		else if (entry != ANN_NO_NODE && layer <= ann_node_level(entry))
			nearest = find_nearest(&search, layer, ann_index_options(store->rel).ef_construction);
		ann_choose_neighbours(store, layer, node, nearest.nodes,
							  keep_linkable(store, layer, node, nearest), 0, &links[layer]);
		ann_links_write(store, layer, node, NULL, &links[layer]);
	}

	for (int layer = 0; layer <= level; layer++)
		if (ann_offer_edges(store, layer, &links[layer], node) && layer == 0)
			reachable = true;
	return reachable;
}

/* Return the node that holds the row. */
static AnnNodeId
insert_point(AnnStore *store, const AnnTuple *tuple)
{
	AnnGraph *graph = ann_stored_graph(store, tuple->point, ANN_PROBE_LINK);
	AnnCounters before = store->meta.counters;
	Nearest nearest = {NULL, 0};
	AnnCodeHeader *code;
	AnnNodeId node;
	bool reachable;

	if (before.entry != ANN_NO_NODE)
	{
		AnnSearch search;

		ann_search_begin(&search, graph, before.entry);
		node = join_twin(store, tuple, find_nearest(&search, 0, TWIN_SEARCH_WIDTH), 1);
		if (node != ANN_NO_NODE)
			return node;

		nearest = find_nearest(&search, 0, ann_index_options(store->rel).ef_construction);
		node = join_twin(store, tuple, nearest, 2);
		if (node != ANN_NO_NODE)
			return node;
	}

	code = ann_encode_point(store, tuple->point, nearest.nodes, nearest.count);
	ann_codebook_ensure(store);
	node = ann_node_allocate(store, tuple->hash, &tuple->row);
	ann_code_write(store, node, code);
	reachable = link_node(store, graph, before.entry, node, nearest);
	ann_node_publish(store, node);

	/*
	 * The edges to the node may have come from nodes that VACUUM has removed
	 * since.  If its cycle is still the same, its search for lost nodes has yet to
	 * start, and will find this one published.  If not, it falls to us.
	 */
	ann_store_refresh(store);
	if (!reachable || store->meta.counters.vacuum_cycle != before.vacuum_cycle)
		ann_attach_node(store, node, NULL);
	else if (ann_node_level(node) > ann_node_level(before.entry))
		ann_store_swap_entry(store, before.entry, node);

	if (node >= before.nodes)
		ann_codebook_grow(store, node + 1);
	return node;
}

static Inserter *
get_inserter(Relation index, IndexInfo *info)
{
	Inserter *inserter = info->ii_AmCache;

	if (inserter == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(info->ii_Context);

		inserter = palloc(sizeof(Inserter));
		inserter->store = ann_store_open(index);
		inserter->row_context =
			AllocSetContextCreate(info->ii_Context, "annpg insert", ALLOCSET_DEFAULT_SIZES);
		info->ii_AmCache = inserter;
		MemoryContextSwitchTo(caller);
	}
	else
		ann_store_refresh(inserter->store);
	return inserter;
}

bool
ann_insert(Relation index, Datum *values, bool *isnull, ItemPointer tid, Relation heap,
		   IndexUniqueCheck check_unique, bool unchanged, IndexInfo *info)
{
	Inserter *inserter = get_inserter(index, info);
	MemoryContext caller = MemoryContextSwitchTo(inserter->row_context);
	AnnTuple tuple;
	AnnNodeId node;

	ann_tuple_form(inserter->store, tid, values, isnull, &tuple);
	node = tuple.list;
	if (node != ANN_NO_NODE)
		ann_rows_add(inserter->store, node, 0, &tuple.row);
	else
		node = insert_point(inserter->store, &tuple);
	ann_tidmap_set(inserter->store, *tid, node);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(inserter->row_context);
	return false;
}
