/*
 * reach.c
 *	  Finding the nodes that no walk can reach, and giving them edges.
 *
 * Pruning a full list can take a node's last incoming edge, and so can VACUUM.
 * Such a node is only ever a recall miss, since full results rest on exhaustive
 * scans, but it would be missed by every walk.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "compat.h"
#include "index/options.h"
#include "index/neighbours.h"
#include "index/reach.h"
#include "miscadmin.h"
#include "storage/graph.h"
#include "storage/links.h"
#include "utils/memutils.h"

typedef struct Reach
{
	AnnStore *store;
	AnnNodeSet reached;
	AnnNodeSet frontier; /* reached, but their edges have not been followed */
} Reach;

typedef struct SetFilter
{
	AnnNodeFilter filter;
	const AnnNodeSet *set;
} SetFilter;

/*
 * Follow layer 0 from a node.  Sweeping the frontier in order of id, instead of
 * queueing it, takes a bit a node and reads the pages in order.
 */
static void
spread_from(Reach *reach, AnnNodeId start)
{
	AnnNodeId node = start;

	ann_nodeset_add(&reach->reached, start);
	ann_nodeset_add(&reach->frontier, start);

	for (uint32 waiting = 1; waiting > 0; waiting--)
	{
		AnnLinks links;

		ann_vacuum_delay_point();
		node = ann_nodeset_next(&reach->frontier, node);
		if (node == ANN_NO_NODE)
			node = ann_nodeset_next(&reach->frontier, 0);
		ann_nodeset_remove(&reach->frontier, node);

		/* A retired node's list will be overwritten, so nothing may depend on it. */
		ann_links_read(reach->store, 0, node, &links);
		for (int i = 0; i < links.count && !links.retired; i++)
			if (ann_nodeset_add(&reach->reached, links.targets[i]))
				waiting += ann_nodeset_add(&reach->frontier, links.targets[i]);
	}
}

static void
test_membership(AnnNodeFilter *filter, const AnnNodeId *nodes, int count, uint8 *passes)
{
	for (int i = 0; i < count; i++)
		passes[i] = ann_nodeset_has(((SetFilter *) filter)->set, nodes[i]);
}

/* Return how many nodes near "node" a search finds, and list them nearest first. */
static int
search_near(AnnStore *store, AnnNodeId entry, AnnNodeId node, const AnnNodeSet *reached, int width,
			AnnNodeId *nearest)
{
	AnnCodeHeader *code = palloc(store->codec.code_size);
	float *point = palloc(store->codec.dims * sizeof(float));
	SetFilter filter = {.filter = {.test = test_membership}, .set = reached};
	AnnSearch search;

	ann_code_read(store, node, code);
	ann_code_decode(store, code, point);
	ann_search_begin(&search, ann_stored_graph(store, point, ANN_PROBE_LINK), entry);
	ann_search_descend(&search, 0);
	if (reached != NULL)
		ann_search_set_filter(&search, &filter.filter, false, 0);
	ann_search_run(&search, ann_beam(width));
	return ann_search_best(&search, width, nearest);
}

/* Returns false if none of the nodes will take an edge. */
static bool
attach_to(AnnStore *store, AnnNodeId node, const AnnNodeId *nearest, int count)
{
	AnnLinks chosen;
	bool attached = false;

	/* Only appending is sure not to cost another node its way in. */
	ann_choose_neighbours(store, 0, node, nearest, count, 0, &chosen);
	for (int i = 0; i < chosen.count; i++)
	{
		ann_links_append(store, 0, node, chosen.targets[i]);
		attached |= ann_links_append(store, 0, chosen.targets[i], node) == ANN_APPEND_DONE;
	}
	for (int i = 0; i < count && !attached; i++)
		attached = ann_force_edge(store, nearest[i], node);
	return attached;
}

void
ann_attach_node(AnnStore *store, AnnNodeId node, const AnnNodeSet *reached)
{
	int width = ann_index_options(store->rel).ef_construction;
	AnnNodeId *nearest = palloc((width + 1) * sizeof(AnnNodeId));

	for (;;)
	{
		AnnCounters before = store->meta.counters;
		AnnNodeId entry = before.entry;
		int found;
		int count = 0;

		CHECK_FOR_INTERRUPTS();
		if (entry == node)
			return;
		if (entry == ANN_NO_NODE)
		{
			ann_store_swap_entry(store, entry, node);
			continue;
		}

		found = search_near(store, entry, node, reached, width, nearest);
		if (!ann_nodes_contain(nearest, found, entry))
			nearest[found++] = entry;
		for (int i = 0; i < found; i++)
			if (nearest[i] != node)
				nearest[count++] = nearest[i];
		if (attach_to(store, node, nearest, count))
			return;

		/*
		 * Even the entry point is retired, and VACUUM replaces that before it says so.
		 * The same id may be the entry point again, but not without another change.
		 */
		ann_store_refresh(store);
		if (memcmp(&store->meta.counters, &before, sizeof(before)) == 0)
			ann_corrupted(store->rel, ANN_META_BLOCK, "The entry point, node %u, is retired.",
						  entry);
	}
}

static uint32
find_lost_nodes(AnnStore *store, const AnnNodeSet *wanted, bool attach)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg reach", ALLOCSET_DEFAULT_SIZES);
	MemoryContext node_context =
		AllocSetContextCreate(context, "annpg lost node", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Reach reach = {.store = store};
	uint32 lost = 0;
	uint32 nodes;

	ann_store_refresh(store);
	nodes = store->meta.counters.nodes;
	ann_nodeset_init(&reach.reached, nodes);
	ann_nodeset_init(&reach.frontier, nodes);
	if (store->meta.counters.entry != ANN_NO_NODE)
		spread_from(&reach, store->meta.counters.entry);

	MemoryContextSwitchTo(node_context);
	for (AnnNodeId node = 0; node < nodes; node++)
	{
		CHECK_FOR_INTERRUPTS();
		if (ann_nodeset_has(&reach.reached, node) || (wanted && !ann_nodeset_has(wanted, node)))
			continue;
		lost++;
		if (attach)
		{
			ann_attach_node(store, node, &reach.reached);
			spread_from(&reach, node);
			MemoryContextReset(node_context);
		}
	}

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return lost;
}

uint32
ann_count_lost_nodes(AnnStore *store, const AnnNodeSet *wanted)
{
	return find_lost_nodes(store, wanted, false);
}

void
ann_link_lost_nodes(AnnStore *store, const AnnNodeSet *wanted)
{
	find_lost_nodes(store, wanted, true);
}
