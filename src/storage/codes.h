/*
 * codes.h
 *	  Nodes' codes, the centres that they refer to, and scoring them.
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
	AnnCodeHeader *codes; /* room for a batch */
	int batch;
} AnnScorer;

/* codes.c */
extern void ann_codes_read(AnnStore *store, const AnnNodeId *nodes, int count,
						   AnnCodeHeader *codes);
extern void ann_code_write(AnnStore *store, AnnNodeId node, const AnnCodeHeader *code);
extern void ann_code_decode(AnnStore *store, const AnnCodeHeader *code, float *point);

extern void ann_scorer_init(AnnScorer *scorer, AnnStore *store, const float *point,
							AnnProbePurpose purpose);
extern void ann_score_nodes(AnnScorer *scorer, const AnnNodeId *nodes, int count, AnnScore *scores);

static inline void
ann_code_read(AnnStore *store, AnnNodeId node, AnnCodeHeader *code)
{
	ann_codes_read(store, &node, 1, code);
}

/* One of several codes that lie side by side. */
static inline AnnCodeHeader *
ann_code_in(const AnnStore *store, AnnCodeHeader *codes, size_t position)
{
	return (AnnCodeHeader *) ((char *) codes + position * store->codes.record_size);
}

#endif /* ANN_CODES_H */
