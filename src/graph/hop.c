/*
 * hop.c
 *	  The new nodes that a node leads to, along its own edges or, for ACORN, two in a row.
 */
#include "postgres.h"

#include "graph/hop.h"

/* Failing nodes whose lists are tested together, while as many more are fetched. */
#define BRIDGE_BATCH 4

static void
read_links(AnnSearch *search, AnnNodeId node, AnnLinks *links)
{
	search->graph->read_links(search->graph, search->layer, node, links);
	search->hops++;
}

static void
one_hop(AnnSearch *search, AnnNodeId node, AnnHop *hop)
{
	AnnLinks links;
	int count = hop->count;

	read_links(search, node, &links);
	for (int i = 0; i < links.count; i++)
	{
		hop->nodes[count] = links.targets[i];
		count += ann_search_meet(search, links.targets[i]);
	}
	hop->count = count;
}

/* Add the passing nodes and stones to the hop. */
static void
take_passing(AnnSearch *search, const AnnNodeId *nodes, int count, uint8 *passes, AnnHop *hop)
{
	int taken = hop->count;

	ann_search_test(search, nodes, count, passes);
	for (int i = 0; i < count; i++)
	{
		passes[i] |= ann_search_is_stone(search, nodes[i]);
		hop->nodes[taken] = nodes[i];
		taken += passes[i] ? 1 : 0;
	}
	hop->count = taken;
}

/* Keep the hop's new nodes.  One that several bridges led to is met only once. */
static void
keep_new(AnnSearch *search, AnnHop *hop)
{
	int distinct = 0;
	int count = 0;

	for (int i = 0; i < hop->count; i++)
	{
		hop->nodes[distinct] = hop->nodes[i];
		distinct += ann_nodeset_add(&search->in_hop, hop->nodes[i]);
	}
	for (int i = 0; i < distinct; i++)
	{
		ann_nodeset_remove(&search->in_hop, hop->nodes[i]);
		hop->nodes[count] = hop->nodes[i];
		count += ann_search_meet(search, hop->nodes[i]);
	}
	hop->count = count;
}

/* Look through failing neighbours until about as many passing nodes were seen as a list holds. */
static void
two_hops(AnnSearch *search, const AnnScored *from, AnnHop *hop)
{
	AnnGraph *graph = search->graph;
	AnnLinks near;
	uint8 passes[ANN_MAX_BRIDGED];
	int nbridges = 0;

	Assert(hop->count == 0);
	read_links(search, from->node, &near);
	take_passing(search, near.targets, near.count, passes, hop);

	/* A failing node that was scored on the way here is itself the bridge, and a good one. */
	if (!from->passes && !ann_search_is_stone(search, from->node))
	{
		ann_nodeset_add(&search->bridges, from->node);
		return;
	}

	for (int i = 0; i < near.count; i++)
	{
		AnnNodeId target = near.targets[i];

		near.targets[nbridges] = target;
		nbridges += !passes[i] & !ann_nodeset_has(&search->bridges, target);
	}

	for (int next = 0, prefetched = 0; next < nbridges && hop->count < graph->degree;)
	{
		int end = Min(nbridges, next + BRIDGE_BATCH);
		AnnNodeId far[ANN_MAX_BRIDGED];
		int count = 0;

		for (; prefetched < Min(nbridges, end + BRIDGE_BATCH); prefetched++)
			graph->prefetch_links(graph, search->layer, near.targets[prefetched]);
		if (!graph->has_links(graph, search->layer, near.targets[next]))
			graph->fetch_links(graph, search->layer, near.targets + next, prefetched - next);

		for (; next < end && count <= ANN_MAX_BRIDGED - ANN_MAX_LINKS; next++)
		{
			AnnLinks links;

			ann_nodeset_add(&search->bridges, near.targets[next]);
			read_links(search, near.targets[next], &links);
			memcpy(far + count, links.targets, links.count * sizeof(AnnNodeId));
			count += links.count;
		}
		take_passing(search, far, count, passes, hop);
	}
}

/* Add to the hop, which must have room for a list.  Under ACORN it must be empty. */
void
ann_hop_from(AnnSearch *search, const AnnScored *from, AnnHop *hop)
{
	if (search->two_hop)
	{
		two_hops(search, from, hop);
		keep_new(search, hop);
	}
	else
		one_hop(search, from->node, hop);
}
