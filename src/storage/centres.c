/*
 * centres.c
 *	  The points that codes are residuals from.
 *
 * Codes cannot be rewritten atomically, so a centre never changes.  When the
 * data moves away, another is appended; each code names its own by its epoch.
 */
#include "postgres.h"

#include "storage/codes.h"
#include "storage/lmgr.h"

/* A scan may come to hold every centre and a probe for it; this bounds their size. */
#define CENTRE_MEMORY (4 * 1024 * 1024)
#define MAX_CENTRES 1024

uint32
ann_centre_limit(const AnnStore *store)
{
	return Min(MAX_CENTRES, CENTRE_MEMORY / store->centres.record_size);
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
		float **cache = MemoryContextAllocZero(store->context, size * sizeof(float *));

		for (uint32 i = 0; i < store->centre_cache_size; i++)
			cache[i] = store->centre_cache[i];
		store->centre_cache = cache;
		store->centre_cache_size = size;
	}
	if (store->centre_cache[epoch] == NULL)
	{
		float *centre = MemoryContextAlloc(store->context, store->centres.record_size);

		ann_array_read(store, ANN_FAMILY_CENTRES, &store->centres, epoch, centre);
		store->centre_cache[epoch] = centre;
	}
	return store->centre_cache[epoch];
}

/*
 * Append a centre as the given epoch, and return false if another backend took
 * that epoch first.  The centre counts only once it is whole, so what a crash
 * leaves half written is overwritten by the next attempt.
 */
bool
ann_centre_add(AnnStore *store, uint32 epoch, const float *centre)
{
	bool ours;

	ann_array_ensure(store, ANN_FAMILY_CENTRES, &store->centres, epoch);

	LockRelationForExtension(store->rel, ExclusiveLock);
	ann_store_refresh(store);
	ours = store->meta.counters.centres == epoch;
	if (ours)
	{
		Buffer meta;

		ann_array_write(store, ANN_FAMILY_CENTRES, &store->centres, epoch, centre);
		meta = ann_meta_lock(store);
		store->meta.counters.centres++;
		ann_meta_write(store, meta);
	}
	UnlockRelationForExtension(store->rel, ExclusiveLock);
	return ours;
}
