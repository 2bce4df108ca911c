/*
 * bulk_edges.c
 *	  From a node's candidates to its edges.
 *
 * As in an insert, a node chooses among its candidates, each edge is also made
 * in reverse, and a list that then overflows is pruned again.
 */
#include "postgres.h"

#include "graph/bulk_edges.h"

/*
 * ann_prune() sorts its candidates, but only checks those that come in order, and
 * at these sizes counting the nearer ones, which vectorises, beats a sort.
 */
static int
prune(const AnnEdgeRule *rule, const AnnNodeId *nodes, const float *distances, int count,
	  int settled, AnnCandidate *candidates, AnnNodeId *chosen)
{
	uint16 ties[ANN_MAX_MEASURED];

	memset(ties, 0, count * sizeof(uint16));
	for (int i = 0; i < count; i++)
	{
		int rank = 0;

		for (int j = 0; j < count; j++)
			rank += distances[j] < distances[i];
		candidates[rank + ties[rank]++] = (AnnCandidate){
			.node = nodes[i], .distance = distances[i], .handle = i, .settled = i < settled};
	}
	return ann_prune(candidates, count, rule->degree, rule->alpha, rule->measurer.measure,
					 rule->measurer.arg, chosen);
}

int
ann_bulk_choose_edges(const AnnEdgeRule *rule, AnnNodeId node, const AnnNodeId *candidates,
					  int count, AnnRanked *edges)
{
	const AnnMeasurer *measurer = &rule->measurer;
	AnnCandidate measured[ANN_MAX_MEASURED];
	AnnNodeId nodes[ANN_MAX_MEASURED];
	float distances[ANN_MAX_MEASURED];
	uint32 handles[ANN_MAX_MEASURED];
	AnnNodeId chosen[ANN_MAX_LINKS];
	int nchosen;

	Assert(count < ANN_MAX_MEASURED);

	memcpy(nodes, candidates, count * sizeof(AnnNodeId));
	nodes[count] = node;
	measurer->load(measurer->arg, nodes, count + 1);
	for (int i = 0; i < count; i++)
		handles[i] = i;
	measurer->measure(measurer->arg, count, handles, count, distances);
	nchosen = prune(rule, nodes, distances, count, 0, measured, chosen);

	/* The chosen come in the candidates' order, once for each round of pruning. */
	for (int i = 0, at = 0; i < nchosen; i++)
	{
		while (measured[at].node != chosen[i])
			at = at + 1 < count ? at + 1 : 0;
		edges[i] = ann_ranked(measured[at].distance, chosen[i]);
	}
	return nchosen;
}

/* Counting the smaller ones vectorises, and beats a sort at this size. */
static void
sort_distinct(const AnnNodeId *nodes, int count, AnnNodeId *sorted)
{
	for (int i = 0; i < count; i++)
	{
		int rank = 0;

		for (int j = 0; j < count; j++)
			rank += nodes[j] < nodes[i];
		sorted[rank] = nodes[i];
	}
}

int
ann_bulk_join_edges(const AnnEdgeRule *rule, const AnnRanked *own, int nown,
					const AnnRanked *reverse, int nreverse, AnnNodeId next, AnnNodeId *targets)
{
	AnnCandidate candidates[ANN_MAX_MEASURED];
	AnnNodeId nodes[ANN_MAX_MEASURED];
	float distances[ANN_MAX_MEASURED];
	bool coincides = false;
	int count = 0;

	Assert(nown + nreverse <= ANN_MAX_MEASURED);

	for (int i = 0; i < nown + nreverse; i++)
	{
		AnnRanked edge = i < nown ? own[i] : reverse[i - nown];

		if (i >= nown && ann_nodes_contain(nodes, nown, ann_ranked_number(edge)))
			continue;
		nodes[count] = ann_ranked_number(edge);
		distances[count] = ann_ranked_distance(edge);
		coincides |= distances[count++] == 0;
	}

	if (count > rule->degree)
	{
		rule->measurer.load(rule->measurer.arg, nodes, count);
		count = prune(rule, nodes, distances, count, nown, candidates, nodes);
	}

	/*
	 * Distinct vectors can have one point, as parallel ones do under cosine.  They
	 * would all choose the same few of their kind, so they are also chained.
	 */
	if (coincides && next != ANN_NO_NODE && !ann_nodes_contain(nodes, count, next))
		nodes[count++] = next;
	sort_distinct(nodes, count, targets);
	return count;
}
