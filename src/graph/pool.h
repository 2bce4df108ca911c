/*
 * pool.h
 *	  For each of many owners, the nearest few of the numbers offered to it.
 *
 * A pool has room for twice what it keeps and is cut down when it fills, which
 * costs far less for each offer than keeping a heap.
 */
#ifndef ANN_POOL_H
#define ANN_POOL_H

#include "graph/heap.h"

/* No number may be offered twice. */
typedef struct AnnPool
{
	float limit; /* only what is nearer than this is of interest */
	int count;
	AnnRanked *items;
} AnnPool;

/* Most offers need only a pool's limit, so the pools lie side by side, apart from their items. */
typedef struct AnnPools
{
	int keep;
	AnnPool *pools;
} AnnPools;

static inline size_t
ann_pool_size(int keep)
{
	return sizeof(AnnPool) + sizeof(AnnRanked) * 2 * keep;
}

static inline AnnPool *
ann_pool(const AnnPools *pools, uint32 owner)
{
	return &pools->pools[owner];
}

extern void ann_pools_init(AnnPools *pools, uint32 owners, int keep);
extern void ann_pools_clear(AnnPools *pools, uint32 owners);

/* If there are more than "most", leave from "least" to that many of the nearest, in no order. */
extern void ann_pool_trim(AnnPool *pool, int least, int most);

#define ANN_POOL_MAX_ROW_KEEP 512

/* Offers first + i at distances[i], for each column of a block's row, to a pool that keeps no more.
 */
extern void ann_pool_offer_all(AnnPool *pool, int keep, const float *distances, int count,
							   uint32 first);

static inline void
ann_pool_offer(AnnPool *pool, int keep, float distance, uint32 number)
{
	pool->items[pool->count] = ann_ranked(distance, number);
	pool->count += distance < pool->limit;
	if (pool->count == 2 * keep)
		ann_pool_trim(pool, keep, keep + keep / 3);
}

#endif /* ANN_POOL_H */
