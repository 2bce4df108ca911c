/*
 * measure.c
 *	  Link distances among a few codes, whatever their epochs.
 */
#include "postgres.h"

#include "storage/measure.h"
#include "utils/memutils.h"

#define BATCH 64

void
ann_measure_begin(AnnMeasuredCodes *measured, AnnStore *store, int room)
{
	*measured = (AnnMeasuredCodes){store, palloc(room * sizeof(AnnCodeHeader *)),
								   palloc0(room * sizeof(float *)), 0};
}

void
ann_measure_forget(AnnMeasuredCodes *measured)
{
	for (int i = 0; i < measured->decoded_end; i++)
	{
		if (measured->points[i] != NULL)
			pfree(measured->points[i]);
		measured->points[i] = NULL;
	}
	measured->decoded_end = 0;
}

void
ann_measure_end(AnnMeasuredCodes *measured)
{
	ann_measure_forget(measured);
	pfree(measured->points);
	pfree(measured->codes);
}

static const float *
point_of(AnnMeasuredCodes *measured, uint32 handle)
{
	if (measured->points[handle] == NULL)
	{
		measured->points[handle] = MemoryContextAlloc(GetMemoryChunkContext(measured->points),
													  measured->store->centres.record_size);
		measured->decoded_end = Max(measured->decoded_end, (int) handle + 1);
		ann_code_decode_rotated(measured->store, measured->codes[handle], measured->points[handle]);
	}
	return measured->points[handle];
}

static void
measure_batch(AnnMeasuredCodes *measured, uint32 from, const uint32 *to, int count,
			  float *distances)
{
	const AnnCodec *codec = &measured->store->codec;
	const AnnCodeHeader *code = measured->codes[from];
	const AnnCodeHeader *others[BATCH];

	others[0] = measured->codes[to[0]];
	for (int i = 1; i < count; i++)
		others[i] = measured->codes[to[i]];
	ann_codec_link_distances(codec, code, others, count, distances);

	for (int i = 0; i < count && measured->store->meta.counters.centres > 1; i++)
		if (others[i]->epoch != code->epoch)
			distances[i] = ann_codec_link_distance_points(codec, point_of(measured, from),
														  point_of(measured, to[i]));
}

void
ann_measure_codes(void *arg, uint32 from, const uint32 *to, int count, float *distances)
{
	for (int first = 0; first < count; first += BATCH)
		measure_batch(arg, from, to + first, Min(BATCH, count - first), distances + first);
}
