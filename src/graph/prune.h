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

	/* private to ann_prune() */
	uint8 compared; /* with this many of the chosen */
	float nearest;  /* least distance to any of those that is closer to the node */
} AnnCandidate;

typedef float (*AnnPairDistance)(void *arg, const AnnCandidate *a, const AnnCandidate *b);

extern int ann_prune(AnnCandidate *candidates, int count, int degree, float alpha,
					 AnnPairDistance pair_distance, void *arg, AnnNodeId *chosen);

#endif /* ANN_PRUNE_H */
