/*
 * bulk_pool.c
 *	  For each of many owners, the nearest few of the numbers offered to it.
 */
#include "postgres.h"

#include <math.h>

#include "graph/bulk_pool.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

void
ann_pools_init(AnnPools *pools, uint32 owners, int keep)
{
	Assert(keep >= 1 && keep <= ANN_POOL_MAX_KEEP);

	pools->keep = keep;
	pools->pools = palloc(owners * ann_pool_size(keep));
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

/* Move the items up to the pivot to the front, with no branch to mispredict, and count them. */
static int
partition(AnnRanked *items, int count, AnnRanked pivot)
{
	AnnRanked above[2 * ANN_POOL_MAX_KEEP];
	size_t low = 0;

	for (size_t i = 0; i < (size_t) count; i++)
	{
		AnnRanked item = items[i];

		items[low] = item;
		above[i - low] = item;
		low += item <= pivot;
	}
	memcpy(items + low, above, (count - low) * sizeof(AnnRanked));
	return (int) low;
}

/* A quickselect, which the freedom between the bounds lets stop after a pass or two. */
void
ann_pool_trim(AnnPool *pool, int least, int most)
{
	int low = 0;
	int high = pool->count;

	if (pool->count <= most)
		return;
	while (high > most)
	{
		AnnRanked *items = pool->items + low;
		int count = high - low;

		/* Items are distinct, so this is never the greatest, and each pass makes progress. */
		AnnRanked pivot = count > 2 ? median_of_three(items[0], items[count / 2], items[count - 1])
									: Min(items[0], items[1]);
		int cut = low + partition(items, count, pivot);

		if (cut < least)
			low = cut;
		else
		{
			high = cut;
			pool->limit = ann_ranked_distance(pivot);
		}
	}
	pool->count = high;
}

/* One bit for each of 64 bytes that are 0 or 1. */
static inline uint64
gather_flags(const uint8 *flags)
{
	uint64 mask = 0;

	for (int i = 0; i < 64; i += 8)
	{
		uint64 word;

		memcpy(&word, flags + i, sizeof(word));
#ifdef WORDS_BIGENDIAN
		word = pg_bswap64(word);
#endif
		mask |= (word * UINT64CONST(0x0102040810204080)) >> 56 << i;
	}
	return mask;
}

void
ann_pool_offer_all(AnnPool *pool, int keep, const float *distances, int count, uint32 first)
{
	for (int start = 0; start < count; start += 64)
	{
		const float *some = distances + start;
		int size = Min(64, count - start);
		float limit = pool->limit;
		uint8 flags[64] = {0};

		for (int i = 0; i < size; i++)
			flags[i] = some[i] < limit;
		for (uint64 mask = gather_flags(flags); mask != 0; mask &= mask - 1)
		{
			int i = pg_rightmost_one_pos64(mask);

			ann_pool_offer(pool, keep, some[i], first + start + i);
		}
	}
}
