/*
 * codebook.h
 *	  Training the codebooks of an index whose steering codes are pq.
 *
 * For any other index, these do nothing.
 */
#ifndef ANN_INDEX_CODEBOOK_H
#define ANN_INDEX_CODEBOOK_H

#include "storage/store.h"

/* Give the index its first codebook, if it has none.  It must have a centre. */
extern void ann_codebook_ensure(AnnStore *store);

/* To be called by the insert that has brought the index to so many nodes. */
extern void ann_codebook_grow(AnnStore *store, uint32 nodes);

/* For VACUUM: train the index if it has only its seeded codebook, and has outgrown that. */
extern void ann_codebook_catch_up(AnnStore *store);

#endif /* ANN_INDEX_CODEBOOK_H */
