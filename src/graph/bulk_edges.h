/*
 * bulk_edges.h
 *	  From a node's candidates to its edges.
 */
#ifndef ANN_BULK_EDGES_H
#define ANN_BULK_EDGES_H

#include "graph/pool.h"
#include "graph/prune.h"

/* Link distances among a few nodes at a time. */
typedef struct AnnMeasurer
{
	/* Makes each node's place in the array its handle. */
	void (*load)(void *arg, const AnnNodeId *nodes, int count);
	AnnMeasure measure;
	void *arg;
} AnnMeasurer;

/* The most nodes that are loaded at a time. */
#define ANN_MAX_MEASURED 512

typedef struct AnnEdgeRule
{
	AnnMeasurer measurer;
	int degree;
	float alpha;
} AnnEdgeRule;

/* Prunes the candidates, and returns the number of edges written. */
extern int ann_bulk_choose_edges(const AnnEdgeRule *rule, AnnNodeId node,
								 const AnnNodeId *candidates, int count, AnnRanked *edges);

/*
 * Joins the edges that a node chose with the reverses of those that lead to it.
 * "next" is the layer's next member, if any.  Writes at most one target more
 * than the degree, sorted, and returns their number.
 */
extern int ann_bulk_join_edges(const AnnEdgeRule *rule, const AnnRanked *own, int nown,
							   const AnnRanked *reverse, int nreverse, AnnNodeId next,
							   AnnNodeId *targets);

#endif /* ANN_BULK_EDGES_H */
