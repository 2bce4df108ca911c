/*
 * fetch.h
 *	  Asking for several blocks of any relation at once, ahead of reading them.
 */
#ifndef ANN_FETCH_H
#define ANN_FETCH_H

#include "storage/itemptr.h"
#include "utils/rel.h"

/* The most that one call takes. */
#define ANN_MAX_FETCH 64

/* Start loading bytes into the CPU's cache.  They need not be ours to read. */
static inline void
ann_prefetch(const char *start, size_t size)
{
	for (size_t offset = 0; offset < size; offset += 64)
		__builtin_prefetch(start + offset);
	__builtin_prefetch(start + size - 1);
}

extern void ann_fetch_blocks(Relation rel, const BlockNumber *blocks, int count);
extern void ann_fetch_tuples(Relation table, const ItemPointerData *tids, int count, bool whole);

#endif /* ANN_FETCH_H */
