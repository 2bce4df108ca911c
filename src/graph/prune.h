/*
 * prune.h
 *	  The rule that chooses a node's edges among its candidates.
 */
#ifndef ANN_PRUNE_H
#define ANN_PRUNE_H

#include "graph/node.h"

typedef struct AnnCandidate
{
	AnnNodeId node;
	float distance; /* link distance from the node whose edges are chosen */
	uint32 handle;  /* the caller's, to find the candidate's code */
	bool settled;   /* already an edge; two such are not compared again */
} AnnCandidate;

/* Link distances from one candidate to others, all given by handle. */
typedef void (*AnnMeasure)(void *arg, uint32 from, const uint32 *to, int count, float *distances);

extern int ann_prune(AnnCandidate *candidates, int count, int degree, float alpha,
					 AnnMeasure measure, void *arg, AnnNodeId *chosen);

#endif /* ANN_PRUNE_H */
