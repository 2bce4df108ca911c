/*
 * neighbours.c
 *	  Choosing and changing one node's edges.
 */
#include "postgres.h"

#include "graph/prune.h"
#include "index/neighbours.h"
#include "miscadmin.h"
#include "storage/measure.h"
#include "storage/links.h"

#define ST_SORT sort_nodes
#define ST_ELEMENT_TYPE AnnNodeId
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * Prune "nodes", which are distinct and do not include "node", to a list for it.
 * The first "settled" of them are its edges already.
 */
void
ann_choose_neighbours(AnnStore *store, int layer, AnnNodeId node, const AnnNodeId *nodes, int count,
					  int settled, AnnLinks *links)
{
	AnnCodeHeader *codes = palloc((size_t) (count + 1) * store->codes.record_size);
	AnnCandidate *candidates = palloc(count * sizeof(AnnCandidate));
	uint32 *handles = palloc((count + 1) * sizeof(uint32));
	float *distances = palloc(count * sizeof(float));
	AnnMeasuredCodes measured;

	/* The node's own code comes after the candidates'. */
	ann_codes_read(store, nodes, count, codes);
	ann_code_read(store, node, ann_code_in(store, codes, count));
	ann_measure_begin(&measured, store, count + 1);
	for (int i = 0; i <= count; i++)
	{
		handles[i] = i;
		measured.codes[i] = ann_code_in(store, codes, i);
	}
	ann_measure_codes(&measured, count, handles, count, distances);
	for (int i = 0; i < count; i++)
		candidates[i] = (AnnCandidate){nodes[i], distances[i], i, i < settled};

	links->retired = false;
	links->count =
		ann_prune(candidates, count, ann_layer_degree(store, layer), ann_layer_alpha(store, layer),
				  ann_measure_codes, &measured, links->targets);

	/* Targets that share a page are then scored together. */
	sort_nodes(links->targets, links->count);

	ann_measure_end(&measured);
	pfree(distances);
	pfree(handles);
	pfree(candidates);
	pfree(codes);
}

/*
 * Offer "node" an edge to "target", and return whether it has one afterwards.
 * A list that is full is pruned, which may drop the new edge or any other.
 */
static bool
offer_edge(AnnStore *store, int layer, AnnNodeId node, AnnNodeId target)
{
	for (;;)
	{
		AnnAppendResult result = ann_links_append(store, layer, node, target);
		AnnNodeId nodes[ANN_MAX_LINKS + 1];
		AnnLinks before;
		AnnLinks after;

		if (result != ANN_APPEND_FULL)
			return result == ANN_APPEND_DONE;

		CHECK_FOR_INTERRUPTS();
		ann_links_read(store, layer, node, &before);
		if (before.retired || ann_links_contain(&before, target))
			continue;
		memcpy(nodes, before.targets, before.count * sizeof(AnnNodeId));
		nodes[before.count] = target;
		ann_choose_neighbours(store, layer, node, nodes, before.count + 1, 0, &after);
		if (ann_links_write(store, layer, node, &before, &after))
			return ann_links_contain(&after, target);
	}
}

/* Offer each of the nodes an edge to "target", and return whether any has one afterwards. */
bool
ann_offer_edges(AnnStore *store, int layer, const AnnLinks *nodes, AnnNodeId target)
{
	AnnAppendResult results[ANN_MAX_LINKS];
	bool any = false;

	ann_links_append_all(store, layer, nodes->targets, nodes->count, target, results);
	for (int i = 0; i < nodes->count; i++)
		if (results[i] == ANN_APPEND_FULL)
			any |= offer_edge(store, layer, nodes->targets[i], target);
		else
			any |= results[i] == ANN_APPEND_DONE;
	return any;
}

/*
 * Give "node" an edge to "target" whatever pruning would say, and without making
 * any node harder to reach from "node": if the list is full, its last edge is
 * rerouted through the target.  Returns false if "node" is retired.
 */
bool
ann_force_edge(AnnStore *store, AnnNodeId node, AnnNodeId target)
{
	for (;;)
	{
		AnnAppendResult result = ann_links_append(store, 0, node, target);
		AnnLinks before;
		AnnLinks after;
		AnnNodeId displaced;

		if (result != ANN_APPEND_FULL)
			return result == ANN_APPEND_DONE;

		CHECK_FOR_INTERRUPTS();
		ann_links_read(store, 0, node, &before);
		if (before.retired || before.count == 0 || ann_links_contain(&before, target))
			continue;
		displaced = before.targets[before.count - 1];

		/* Nothing is reached through the target yet, so it can spare an edge. */
		if (ann_links_append(store, 0, target, displaced) == ANN_APPEND_FULL)
		{
			ann_links_read(store, 0, target, &after);
			after.targets[Max(after.count, 1) - 1] = displaced;
			ann_links_write(store, 0, target, NULL, &after);
		}

		after = before;
		after.targets[after.count - 1] = target;
		if (ann_links_write(store, 0, node, &before, &after))
			return true;
	}
}
