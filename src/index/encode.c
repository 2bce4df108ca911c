/*
 * encode.c
 *	  Encoding an inserted point against a centre that suits it.
 *
 * A code's error is a fixed share of the point's distance from its centre, and
 * what matters is that it be small beside the distances between neighbours.
 * When no centre in use nearby achieves that, the point itself becomes a centre.
 * That needs no training, and it follows data that drifts or starts far from the
 * origin.  Each centre that a query meets costs it a rotation, so the oldest
 * centre that will do is taken, and new ones are rationed.
 */
#include "postgres.h"

#include <math.h>

#include "index/encode.h"
#include "simd/simd.h"
#include "storage/codes.h"

/* The first points of a new region show by an error this many times their neighbours'. */
#define OUTLIER_ERROR 8.0f

/* The distance to a code's true point, in the units of a code's error. */
static float
distance_to_code(AnnStore *store, const float *point, const AnnCodeHeader *code, float *scratch)
{
	int dims = store->codec.dims;
	float square;

	ann_code_decode(store, code, scratch);
	if (store->codec.metric == ANN_METRIC_L1)
		return ann_kernels.l1(point, scratch, dims) - code->error;
	square = ann_kernels.l2_squared(point, scratch, dims) - code->error * code->error;
	return square > 0 ? sqrtf(square) : 0;
}

/* Return the error that the point's code may have.  "code" is scratch space. */
static float
tolerable_error(AnnStore *store, const float *point, const AnnNodeId *nearest, int count,
				AnnCodeHeader *code, float *scratch)
{
	float tolerable;

	if (count == 0 ||
		store->meta.counters.nodes - store->meta.counters.free_nodes < ANN_REFERENCE_RANK)
		return INFINITY;

	ann_code_read(store, nearest[Min(count, ANN_REFERENCE_RANK) - 1], code);
	tolerable = ann_tolerable_error(store) * distance_to_code(store, point, code, scratch);
	if (store->meta.counters.centres < ANN_FREE_CENTRES && code->error > 0)
		tolerable = Min(tolerable, OUTLIER_ERROR * code->error);
	return tolerable;
}

/* The first and the latest epoch, and those of the neighbours. */
static Bitmapset *
epochs_nearby(AnnStore *store, const AnnNodeId *nearest, int count, AnnCodeHeader *code)
{
	Bitmapset *epochs = bms_make_singleton(0);

	if (store->meta.counters.centres > 2)
		for (int i = 0; i < Min(count, ANN_REFERENCE_RANK); i++)
		{
			ann_code_read(store, nearest[i], code);
			epochs = bms_add_member(epochs, code->epoch);
		}
	return bms_add_member(epochs, (int) store->meta.counters.centres - 1);
}

static bool
may_add_centre(const AnnStore *store)
{
	const AnnCounters *counters = &store->meta.counters;

	return counters->centres < ann_centre_limit(store) &&
		   counters->centres < ANN_FREE_CENTRES + counters->nodes / ANN_NODES_PER_CENTRE;
}

/* "nearest" is what a search for the point found, nearest first. */
AnnCodeHeader *
ann_encode_point(AnnStore *store, const float *point, const AnnNodeId *nearest, int count)
{
	const AnnCodec *codec = &store->codec;
	AnnCodeHeader *code = palloc(codec->code_size);
	float *scratch = palloc(codec->dims * sizeof(float));
	float tolerable;

	if (!codec->centred)
	{
		ann_codec_encode(codec, point, NULL, 0, code, scratch);
		return code;
	}
	if (store->meta.counters.centres == 0)
		ann_centre_add(store, 0, point);

	tolerable = tolerable_error(store, point, nearest, count, code, scratch);
	for (;;)
	{
		Bitmapset *epochs = epochs_nearby(store, nearest, count, code);
		float least_error = INFINITY;
		int best = 0;

		for (int epoch = -1; (epoch = bms_next_member(epochs, epoch)) >= 0;)
		{
			ann_codec_encode(codec, point, ann_centre_get(store, epoch), epoch, code, scratch);
			if (code->error <= tolerable)
				return code;
			if (code->error < least_error)
			{
				least_error = code->error;
				best = epoch;
			}
		}

		/* If another backend adds a centre first, that one gets its turn. */
		if (may_add_centre(store))
		{
			best = (int) store->meta.counters.centres;
			if (!ann_centre_add(store, best, point))
				continue;
		}
		ann_codec_encode(codec, point, ann_centre_get(store, best), best, code, scratch);
		return code;
	}
}
