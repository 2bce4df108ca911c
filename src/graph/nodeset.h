/*
 * nodeset.h
 *	  A set of node ids whose test is a bit probe.
 *
 * A Bitmapset would have to be zeroed up to the highest id for every query.
 * This one allocates its bits a chunk at a time, so a walk pays for the regions
 * that it visits and not for the size of the index.
 */
#ifndef ANN_NODESET_H
#define ANN_NODESET_H

#include "graph/node.h"

#define ANN_NODESET_CHUNK_BITS 4096

typedef struct AnnNodeSet
{
	MemoryContext context;
	uint64 **chunks; /* ann_nodeset_empty_chunk until one is written to */
	uint32 nchunks;
} AnnNodeSet;

extern const uint64 ann_nodeset_empty_chunk[ANN_NODESET_CHUNK_BITS / 64];

/* Allocates in the current context.  The set grows if ids reach past "nodes". */
extern void ann_nodeset_init(AnnNodeSet *set, uint64 nodes);
extern void ann_nodeset_make_chunk(AnnNodeSet *set, uint32 chunk);

/* Adds first + i for every bit i that is set.  None is from "count" on. */
extern void ann_nodeset_add_bits(AnnNodeSet *set, AnnNodeId first, const uint64 *bits, int count);
extern void ann_nodeset_add_range(AnnNodeSet *set, AnnNodeId first, uint32 count);

/*
 * Lists members from *cursor on and below "end", in order, and moves the cursor
 * past them: to "end" if there are no more.  There must be room for over 64.
 */
extern int ann_nodeset_list(const AnnNodeSet *set, AnnNodeId *cursor, AnnNodeId end,
							AnnNodeId *nodes, int room);

/* For "for (node = next(set, 0); node != ANN_NO_NODE; node = next(set, node + 1))". */
extern AnnNodeId ann_nodeset_next(const AnnNodeSet *set, AnnNodeId from);

static inline bool
ann_nodeset_has(const AnnNodeSet *set, AnnNodeId node)
{
	uint32 chunk = node / ANN_NODESET_CHUNK_BITS;

	return likely(chunk < set->nchunks) &&
		   (set->chunks[chunk][node % ANN_NODESET_CHUNK_BITS / 64] >> (node % 64) & 1);
}

static inline uint64 *
ann_nodeset_make_word(AnnNodeSet *set, uint64 bit)
{
	uint32 chunk = bit / ANN_NODESET_CHUNK_BITS;

	if (unlikely(chunk >= set->nchunks || set->chunks[chunk] == ann_nodeset_empty_chunk))
		ann_nodeset_make_chunk(set, chunk);
	return &set->chunks[chunk][bit % ANN_NODESET_CHUNK_BITS / 64];
}

/* Returns whether the node is new to the set. */
static inline bool
ann_nodeset_add(AnnNodeSet *set, AnnNodeId node)
{
	uint64 *word = ann_nodeset_make_word(set, node);
	uint64 before = *word;

	*word |= UINT64CONST(1) << (node % 64);
	return *word != before;
}

static inline void
ann_nodeset_remove(AnnNodeSet *set, AnnNodeId node)
{
	*ann_nodeset_make_word(set, node) &= ~(UINT64CONST(1) << (node % 64));
}

/* For each node, a count that stops at ANN_TALLY_MAX.  It takes two adjacent bits of a set. */
typedef struct AnnNodeTally
{
	AnnNodeSet bits;
} AnnNodeTally;

#define ANN_TALLY_MAX 3

static inline void
ann_tally_init(AnnNodeTally *tally, uint32 nodes)
{
	ann_nodeset_init(&tally->bits, 2 * (uint64) nodes);
}

static inline int
ann_tally_count(AnnNodeTally *tally, AnnNodeId node)
{
	uint64 bit = 2 * (uint64) node;

	return (int) (*ann_nodeset_make_word(&tally->bits, bit) >> (bit % 64) & ANN_TALLY_MAX);
}

/* Returns what the count was. */
static inline int
ann_tally_add(AnnNodeTally *tally, AnnNodeId node)
{
	uint64 bit = 2 * (uint64) node;
	uint64 *word = ann_nodeset_make_word(&tally->bits, bit);
	int count = (int) (*word >> (bit % 64) & ANN_TALLY_MAX);

	*word += (uint64) (count < ANN_TALLY_MAX) << (bit % 64);
	return count;
}

#endif /* ANN_NODESET_H */
