/*
 * encoder.c
 *	  Encoding points in cluster order, with centres added where they are needed.
 *
 * A code's error grows with the point's distance from its centre, and blurs the
 * walk once it nears the distance between neighbours.  Every centre that a query
 * meets costs it a probe, so one is added only where no other will do.
 */
#include "postgres.h"

#include <math.h>

#include "builder/encoder.h"
#include "graph/bulk_block.h"
#include "graph/pool.h"
#include "simd/simd.h"
#include "storage/codes.h"

/* The choice of centre is reviewed at least once in this many points. */
#define REVIEW_INTERVAL 32

/* Centres are rationed as they are for inserts, for which some are left. */
#define SHARE_OF_LIMIT 0.875

static const float *
get_point(void *arg, uint32 number, float *scratch)
{
	return ((const float *const *) arg)[number];
}

static void
mean_of(const AnnStore *store, const float *const *points, const uint32 *numbers, int count,
		float *mean)
{
	AnnPoints numbered = {.dims = store->codec.dims, .get = get_point, .arg = (void *) points};

	ann_points_mean(&numbered, numbers, count, mean);
}

void
ann_encoder_start_index(AnnStore *store, const float *const *points, int count)
{
	float *mean = palloc(store->centres.record_size);
	uint32 *numbers = palloc(count * sizeof(uint32));

	for (int i = 0; i < count; i++)
		numbers[i] = i;
	mean_of(store, points, numbers, count, mean);
	if (store->codec.centred)
		ann_centre_add(store, 0, mean);
}

void
ann_encoder_init(AnnEncoder *encoder, AnnStore *store, double points)
{
	double centres = Min(ANN_FREE_CENTRES + points / ANN_NODES_PER_CENTRE,
						 SHARE_OF_LIMIT * ann_centre_limit(store));

	*encoder = (AnnEncoder){.store = store, .centres_per_point = centres / Max(points, 1)};
	encoder->scratch = palloc(store->centres.record_size);
	ann_store_refresh(store);
}

void
ann_encoder_begin_cell(AnnEncoder *encoder, const float *const *points, int count)
{
	encoder->cell = points;
	encoder->cell_size = count;
	encoder->allowance += count * encoder->centres_per_point;
}

/* In the units of a code's error. */
static float
distance_between(const AnnCodec *codec, const float *a, const float *b)
{
	if (codec->metric == ANN_METRIC_L1)
		return ann_kernels.l1(a, b, codec->dims);
	return sqrtf(ann_kernels.l2_squared(a, b, codec->dims));
}

/* Find the point's nearest in its cell, itself included, and return how far they reach. */
static float
find_neighbours(const AnnEncoder *encoder, const float *point, uint32 *neighbours)
{
	AnnPools pools;
	AnnPool *pool;
	float reach;

	ann_pools_init(&pools, 1, ANN_REFERENCE_RANK);
	ann_pools_clear(&pools, 1);
	pool = ann_pool(&pools, 0);
	for (int i = 0; i < encoder->cell_size; i++)
		ann_pool_offer(pool, ANN_REFERENCE_RANK,
					   distance_between(&encoder->store->codec, point, encoder->cell[i]), i);
	ann_pool_trim(pool, ANN_REFERENCE_RANK, ANN_REFERENCE_RANK);
	for (int i = 0; i < pool->count; i++)
		neighbours[i] = ann_ranked_number(pool->items[i]);

	/* Still infinite if the cell is too small to tell. */
	reach = pool->limit;
	pfree(pools.pools);
	return reach;
}

static void
encode_in_epoch(AnnEncoder *encoder, const float *point, uint16 epoch, AnnCodeHeader *code)
{
	encoder->epoch = epoch;
	ann_codec_encode(&encoder->store->codec, point, ann_centre_get(encoder->store, epoch), epoch,
					 code, encoder->scratch);
}

static uint16
nearest_epoch(AnnStore *store, const float *point)
{
	float least = INFINITY;
	uint16 nearest = 0;

	ann_store_refresh(store);
	for (uint32 epoch = 0; epoch < store->meta.counters.centres; epoch++)
	{
		float distance = distance_between(&store->codec, point, ann_centre_get(store, epoch));

		if (distance < least)
		{
			least = distance;
			nearest = epoch;
		}
	}
	return nearest;
}

/* Does nothing if other members have used up the centres. */
static void
add_centre(AnnEncoder *encoder, const uint32 *neighbours)
{
	AnnStore *store = encoder->store;

	encoder->allowance--;
	mean_of(store, encoder->cell, neighbours, ANN_REFERENCE_RANK, encoder->scratch);
	while (store->meta.counters.centres < ann_centre_limit(store))
		if (ann_centre_add(store, store->meta.counters.centres, encoder->scratch))
			break;
}

/* "code" is the point's, in the current epoch.  Change both if another centre is better. */
static void
review_centre(AnnEncoder *encoder, const float *point, AnnCodeHeader *code)
{
	uint32 neighbours[ANN_REFERENCE_RANK] = {0};
	float tolerated =
		ann_tolerable_error(encoder->store) * find_neighbours(encoder, point, neighbours);
	uint16 epoch = encoder->epoch;

	/* Most queries meet the first centre anyway. */
	if (epoch != 0 && isfinite(tolerated))
	{
		encode_in_epoch(encoder, point, 0, code);
		if (code->error > tolerated)
			encode_in_epoch(encoder, point, epoch, code);
	}
	if (code->error > tolerated || !isfinite(tolerated))
		encode_in_epoch(encoder, point, nearest_epoch(encoder->store, point), code);
	if (code->error > tolerated && tolerated > 0 && encoder->allowance > 0)
	{
		add_centre(encoder, neighbours);
		encode_in_epoch(encoder, point, nearest_epoch(encoder->store, point), code);
	}

	/* A code much worse than this one means that the points have moved on. */
	encoder->tolerance = 3 * code->error;
}

void
ann_encoder_encode(AnnEncoder *encoder, int index, AnnCodeHeader *code)
{
	const float *point = encoder->cell[index];

	encode_in_epoch(encoder, point, encoder->epoch, code);
	if (encoder->store->codec.centred &&
		(index % REVIEW_INTERVAL == 0 || code->error > encoder->tolerance))
		review_centre(encoder, point, code);
}
