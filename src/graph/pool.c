/*
 * pool.c
 *	  For each of many owners, the nearest few of the numbers offered to it.
 */
#include "postgres.h"

#include <math.h>

#include "graph/pool.h"
#include "simd/simd.h"

/* The most that a pool holds while it takes in a row. */
#define MAX_ITEMS (2 * ANN_POOL_MAX_ROW_KEEP + ANN_ROW_COLUMNS)

void
ann_pools_init(AnnPools *pools, uint32 owners, int keep)
{
	AnnRanked *items;

	Assert(keep >= 1);

	pools->keep = keep;
	pools->pools = palloc(owners * ann_pool_size(keep));
	items = (AnnRanked *) (pools->pools + owners);
	for (uint32 owner = 0; owner < owners; owner++)
		pools->pools[owner].items = items + (size_t) owner * 2 * keep;
}

void
ann_pools_clear(AnnPools *pools, uint32 owners)
{
	for (uint32 owner = 0; owner < owners; owner++)
	{
		ann_pool(pools, owner)->limit = INFINITY;
		ann_pool(pools, owner)->count = 0;
	}
}

static inline AnnRanked
median_of_three(AnnRanked a, AnnRanked b, AnnRanked c)
{
	AnnRanked low = Min(a, b);
	AnnRanked high = Max(a, b);

	return Max(low, Min(high, c));
}

/* A quickselect, which the freedom between the bounds lets stop after a pass or two. */
void
ann_pool_trim(AnnPool *pool, int least, int most)
{
	AnnRanked few[MAX_ITEMS];
	AnnRanked *above;
	int low = 0;
	int high = pool->count;

	if (pool->count <= most)
		return;
	above = pool->count <= MAX_ITEMS ? few : palloc(pool->count * sizeof(AnnRanked));
	while (high > most)
	{
		AnnRanked *items = pool->items + low;
		int count = high - low;

		/* Items are distinct, so this is never the greatest, and each pass makes progress. */
		AnnRanked pivot = count > 2 ? median_of_three(items[0], items[count / 2], items[count - 1])
									: Min(items[0], items[1]);
		int cut = low + ann_kernels.split_at(items, count, pivot, above);

		if (cut < least)
		{
			memcpy(pool->items + cut, above, (high - cut) * sizeof(AnnRanked));
			low = cut;
		}
		else
		{
			high = cut;
			pool->limit = ann_ranked_distance(pivot);
		}
	}
	pool->count = high;
	if (above != few)
		pfree(above);
}

void
ann_pool_offer_all(AnnPool *pool, int keep, const float *distances, int count, uint32 first)
{
	AnnRanked items[MAX_ITEMS];
	AnnPool both = {pool->limit, 0, items};

	Assert(keep <= ANN_POOL_MAX_ROW_KEEP);
	both.count = ann_kernels.rank_below(distances, count, pool->limit, first, items);
	if (pool->count + both.count >= 2 * keep)
	{
		memcpy(items + both.count, pool->items, pool->count * sizeof(AnnRanked));
		both.count += pool->count;
		ann_pool_trim(&both, keep, keep + keep / 3);
		pool->limit = both.limit;
		pool->count = 0;
	}
	for (int i = 0; i < both.count; i++)
		pool->items[pool->count++] = items[i];
}
