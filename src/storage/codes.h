/*
 * codes.h
 *	  Nodes' codes, the centres that they refer to, and scoring them in place.
 */
#ifndef ANN_CODES_H
#define ANN_CODES_H

#include "storage/store.h"

/* centres.c */
extern uint32 ann_centre_limit(const AnnStore *store);
extern const float *ann_centre_get(AnnStore *store, uint16 epoch);
extern bool ann_centre_add(AnnStore *store, uint32 epoch, const float *centre);

/* One point, prepared against each centre when a code first needs it. */
typedef struct AnnScorer
{
	AnnStore *store;
	const float *point;
	AnnProbePurpose purpose;
	MemoryContext context;
	AnnProbe **probes; /* by epoch */
	uint32 nprobes;
	AnnCodeHeader *code; /* room for one */
} AnnScorer;

/* codes.c */
extern void ann_code_read(AnnStore *store, AnnNodeId node, AnnCodeHeader *code);
extern void ann_code_write(AnnStore *store, AnnNodeId node, const AnnCodeHeader *code);
extern void ann_code_prefetch(AnnStore *store, AnnNodeId node);
extern void ann_code_decode(AnnStore *store, const AnnCodeHeader *code, float *point);

extern void ann_scorer_init(AnnScorer *scorer, AnnStore *store, const float *point,
							AnnProbePurpose purpose);
extern void ann_score_nodes(AnnScorer *scorer, const AnnNodeId *nodes, int count, AnnScore *scores);

#endif /* ANN_CODES_H */
