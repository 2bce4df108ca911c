/*
 * candidates.h
 *	  The nodes whose rows a scan should look at, by the least distance that each may have.
 */
#ifndef ANN_CANDIDATES_H
#define ANN_CANDIDATES_H

#include "filter/filter.h"
#include "utils/tuplesort.h"

typedef struct AnnCandidates
{
	AnnStore *store;
	AnnFilter *filter;
	const float *point; /* NULL if codes say nothing about this query */
	AnnNodeSet taken;   /* no node is handed out twice */

	AnnHeap queue; /* (lower bound, node) */
	float beyond;  /* no node that is neither queued nor taken is nearer than this */
	bool complete; /* there is no such node */

	AnnNodeId entry;   /* as of the start: by the first walk, VACUUM may have left none */
	float effort;      /* of a walk; 1 by default */
	AnnSearch *search; /* once a walk has begun */

	/* An exhaustive search queues the nearest nodes, and sorts the rest if they are needed. */
	bool exhaustive;
	float radius;
	Tuplesortstate *rest;

	uint64 scored; /* by exhaustive searches */
	uint64 reported;
} AnnCandidates;

/* Of the nodes near the query. */
typedef struct AnnSurroundings
{
	double tested;
	double passed;
} AnnSurroundings;

/* A node that scans of its index do not see: annpg_recall() searches for its vector. */
typedef struct AnnLeftOut
{
	Oid index; /* or InvalidOid */
	AnnNodeId node;
} AnnLeftOut;

extern AnnLeftOut ann_left_out;

extern void ann_candidates_init(AnnCandidates *candidates, AnnFilter *filter, const float *point,
								float radius);
extern AnnSurroundings ann_candidates_approach(AnnCandidates *candidates, double share);
extern bool ann_candidates_walk(AnnCandidates *candidates, bool two_hop, double stones, uint32 rank,
								uint32 max_scored);
extern void ann_candidates_exhaust(AnnCandidates *candidates, uint32 rank);
extern bool ann_candidates_floor(AnnCandidates *candidates, float *lower);
extern AnnNodeId ann_candidates_take(AnnCandidates *candidates);
extern int ann_candidates_peek(AnnCandidates *candidates, AnnNodeId *nodes, int room);
extern uint64 ann_candidates_new_scores(AnnCandidates *candidates);
extern void ann_candidates_end(AnnCandidates *candidates);

#endif /* ANN_CANDIDATES_H */
