/*
 * codes.h
 *	  Nodes' codes, the centres that they refer to, and scoring them.
 *
 * Every node has a fine code, which is what "code" means alone.  An index may
 * also keep a smaller steering code, derived from that, to order its walks.
 */
#ifndef ANN_CODES_H
#define ANN_CODES_H

#include "storage/store.h"

/* Centres that are to be had at any time, and the nodes that earn one more. */
#define ANN_FREE_CENTRES 16
#define ANN_NODES_PER_CENTRE 500

/* The neighbour whose distance a code's error is held against. */
#define ANN_REFERENCE_RANK 16

/* centres.c */
extern uint32 ann_centre_limit(const AnnStore *store);
extern float ann_tolerable_error(const AnnStore *store);
extern const float *ann_centre_get(AnnStore *store, uint16 epoch);
extern const float *ann_centre_get_rotated(AnnStore *store, uint16 epoch);
extern bool ann_centre_add(AnnStore *store, uint32 epoch, const float *centre);
extern const float *ann_codebook_get(AnnStore *store, uint16 epoch);
extern bool ann_codebook_add(AnnStore *store, uint32 epoch, const float *codebook);

/* codes.c */
extern void ann_codes_read(AnnStore *store, const AnnNodeId *nodes, int count,
						   AnnCodeHeader *codes);
extern void ann_steering_read(AnnStore *store, const AnnNodeId *nodes, int count, void *codes);
extern void ann_code_write(AnnStore *store, AnnNodeId node, const AnnCodeHeader *code);
extern void ann_code_decode(AnnStore *store, const AnnCodeHeader *code, float *point);
extern void ann_code_decode_rotated(AnnStore *store, const AnnCodeHeader *code, float *point);
extern void ann_steering_derive(AnnStore *store, const AnnCodeHeader *code, void *steering);

/* One point, prepared against each centre when a code first needs it. */
typedef struct AnnScorer
{
	AnnStore *store;
	const AnnCodec *codec; /* the store's fine or steering one */
	const float *point;
	AnnProbePurpose purpose;
	MemoryContext context;
	AnnProbe **probes; /* by epoch */
	uint32 nprobes;
	char *codes; /* room for a batch */
	int batch;
} AnnScorer;

/* scorer.c */
extern void ann_scorer_init(AnnScorer *scorer, AnnStore *store, const AnnCodec *codec,
							const float *point, AnnProbePurpose purpose);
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
