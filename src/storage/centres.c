/*
 * centres.c
 *	  The points that codes are residuals from, and the codebooks of pq.
 *
 * Codes cannot be rewritten atomically, so a centre never changes.  When the
 * data moves away, another is appended; each code names its own by its epoch.
 * Codebooks are kept in the same way.
 */
#include "postgres.h"

#include <math.h>

#include "storage/codes.h"
#include "storage/lmgr.h"

/* A scan may come to hold every centre and a probe for it; this bounds their size. */
#define CENTRE_MEMORY (4 * 1024 * 1024)
#define MAX_CENTRES 1024

/* The usual errors of codes, as shares of the distance from the centre. */
#define SQ8_ERROR 0.007f
#define SQ4_ERROR 0.1f

/* Distances from a centre, as multiples of the distance between neighbours. */
#define LEAST_REACH 3.0f
#define SQ8_REACH 14.0f

uint32
ann_centre_limit(const AnnStore *store)
{
	return Min(MAX_CENTRES, CENTRE_MEMORY / store->centres.record_size);
}

/*
 * A code's error is a fixed share of its point's distance from its centre.  Return
 * how large a fine code's may be, as a share of the distance to near neighbours,
 * before it is worth having a nearer centre.  A coarse code needs one sooner, but
 * less so the more dimensions its error is spread over; and no centre can be had
 * that is much nearer than the neighbours themselves.
 */
float
ann_tolerable_error(const AnnStore *store)
{
	float spread = sqrtf((float) store->codec.dims);

	if (store->codec.quantizer == ANN_QUANTIZER_SQ4)
		return SQ4_ERROR * Max(LEAST_REACH, spread / 5);
	if (store->meta.shape.steering == ANN_QUANTIZER_BINARY)
		return SQ8_ERROR * Max(LEAST_REACH, spread / 7);
	return SQ8_ERROR * SQ8_REACH;
}

static const float *
get_cached(AnnStore *store, const AnnArray *array, uint16 epoch, float **cached)
{
	if (*cached == NULL)
	{
		float *record = MemoryContextAlloc(store->context, array->record_size);

		ann_array_read(store, array, epoch, record);
		*cached = record;
	}
	return *cached;
}

/*
 * Return the centre, which lasts as long as the store, or NULL if the codec uses
 * none.  The epoch must have been checked against the counters.
 */
const float *
ann_centre_get(AnnStore *store, uint16 epoch)
{
	if (!store->codec.centred)
		return NULL;

	Assert(epoch < store->meta.counters.centres);
	if (epoch >= store->centre_cache_size)
	{
		uint32 size = store->meta.counters.centres * 2;
		AnnCachedCentre *cache = MemoryContextAllocZero(store->context, size * sizeof(*cache));

		for (uint32 i = 0; i < store->centre_cache_size; i++)
			cache[i] = store->centre_cache[i];
		store->centre_cache = cache;
		store->centre_cache_size = size;
	}
	return get_cached(store, &store->centres, epoch, &store->centre_cache[epoch].plain);
}

/* The same as the codec rotates it.  The codec must use centres. */
const float *
ann_centre_get_rotated(AnnStore *store, uint16 epoch)
{
	const float *plain = ann_centre_get(store, epoch);
	float **rotated = &store->centre_cache[epoch].rotated;

	if (unlikely(*rotated == NULL))
	{
		*rotated = MemoryContextAlloc(store->context, store->centres.record_size);
		memcpy(*rotated, plain, store->centres.record_size);
		ann_codec_rotate(&store->codec, *rotated);
	}
	return *rotated;
}

const float *
ann_codebook_get(AnnStore *store, uint16 epoch)
{
	Assert(epoch < store->meta.counters.codebooks);
	return get_cached(store, &store->codebooks, epoch, &store->codebook_cache[epoch]);
}

/*
 * Append a record as the given epoch, and return false if another backend took
 * that epoch first.  The record counts only once it is whole, so what a crash
 * leaves half written is overwritten by the next attempt.  "epochs" is one of the
 * store's counters.
 */
static bool
add_epoch(AnnStore *store, const AnnArray *array, uint32 *epochs, uint32 epoch, const float *record)
{
	bool ours;

	ann_array_ensure(store, array, epoch);

	LockRelationForExtension(store->rel, ExclusiveLock);
	ann_store_refresh(store);
	ours = *epochs == epoch;
	if (ours)
	{
		Buffer meta;

		ann_array_write(store, array, epoch, record);
		meta = ann_meta_lock(store);
		(*epochs)++;
		ann_meta_write(store, meta);
	}
	UnlockRelationForExtension(store->rel, ExclusiveLock);
	return ours;
}

bool
ann_centre_add(AnnStore *store, uint32 epoch, const float *centre)
{
	return add_epoch(store, &store->centres, &store->meta.counters.centres, epoch, centre);
}

bool
ann_codebook_add(AnnStore *store, uint32 epoch, const float *codebook)
{
	return add_epoch(store, &store->codebooks, &store->meta.counters.codebooks, epoch, codebook);
}
