/*
 * codebook.c
 *	  Making pq codebooks: from a seed, or by k-means.
 *
 * K-means runs on bytes, and so gives the same centroids with every kernel set.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "quant/codebook.h"
#include "quant/pq.h"

#define ROUNDS 10

/* A centroid that no point chose moves to the worst served of so many. */
#define RESTART_CANDIDATES 8

/* A seeded codebook's units in a standard deviation of a direction's values. */
#define SEEDED_DEVIATION 36

/* A sum of four random bytes, near enough to normal with a standard deviation of 148. */
static int
bell_curve(uint64_t bits)
{
	int sum = 0;

	for (int i = 0; i < 4; i++, bits >>= 8)
		sum += (int) (bits & 0xFF);
	return sum - 2 * 0xFF;
}

void
ann_pq_seed_codebook(const AnnCodec *codec, const float *centre, float *codebook)
{
	int dims = codec->dims;

	memset(codebook, 0, codec->centre_size);
	if (centre != NULL && codec->metric != ANN_METRIC_IP)
		memcpy(codebook, centre, dims * sizeof(float));
	*ann_codebook_info(dims, codebook) = (AnnCodebookInfo){
		.units = SEEDED_DEVIATION * sqrtf(dims), .error_dims = dims, .rotated = true};

	for (int number = 0; number < codec->subvectors; number++)
	{
		AnnSubspace subspace = ann_subspace(dims, codec->subvectors, number);
		int8_t *centroids = ann_subspace_centroids(&subspace, codebook);

		/* The best random code for a bell curve has the variance that its bits can explain. */
		int deviation = (int) lround(SEEDED_DEVIATION * sqrt(1 - exp2(-16.0 / subspace.width)));

		for (int i = 0; i < subspace.width; i++)
			for (int c = 0; c < ANN_CENTROIDS; c++)
			{
				uint64_t bits =
					ann_sign_bits(~codec->seed, (subspace.first + i) * ANN_CENTROIDS + c);

				centroids[ann_centroid_index(c, i)] = (int8_t) (bell_curve(bits) * deviation / 148);
			}
	}
}

bool
ann_pq_is_seeded(const AnnCodec *codec, const float *codebook)
{
	return ann_codebook_info(codec->dims, codebook)->rotated;
}

static void
read_residual(const AnnCodec *codec, AnnSampleReader read, void *argument, int index,
			  const float *centre, float *residual)
{
	read(argument, index, residual);
	for (int i = 0; i < codec->dims; i++)
		residual[i] -= centre[i];
}

/*
 * Errors and distances are both largest where the data varies most, so their
 * product is as if there were only (sum of variances)^2 / (sum of their squares)
 * dimensions.
 */
static float
error_dims_of(const AnnCodec *codec, const int8_t *sample, int count)
{
	double sum = 0, sum_of_squares = 0;

	for (int number = 0; number < codec->subvectors; number++)
	{
		AnnSubspace subspace = ann_subspace(codec->dims, codec->subvectors, number);
		int32_t squares[ANN_SUBSPACE_MAX_DIMS] = {0};

		for (int index = 0; index < count; index++)
			for (int i = 0; i < subspace.width; i++, sample++)
				squares[i] += *sample * *sample;
		for (int i = 0; i < subspace.width; i++)
		{
			sum += squares[i];
			sum_of_squares += (double) squares[i] * squares[i];
		}
	}
	return sum > 0 ? (float) (sum * sum / sum_of_squares) : 1;
}

/* The sample holds all points' parts of the first subspace, then of the second, and so on. */
static inline size_t
part_offset(const AnnSubspace *subspace, int count, int index)
{
	return (size_t) subspace->first * count + (size_t) index * subspace->width;
}

void
ann_pq_train_begin(const AnnCodec *codec, AnnSampleReader read, void *argument, int count,
				   int8_t *sample, float *codebook, float *scratch)
{
	int dims = codec->dims;
	AnnCodebookInfo *info = ann_codebook_info(dims, codebook);
	float largest = 1 / sqrtf(dims);
	int8_t direction[ANN_MAX_DIMS];

	memset(codebook, 0, codec->centre_size);
	for (int index = 0; index < count && codec->metric != ANN_METRIC_IP; index++)
	{
		read_residual(codec, read, argument, index, codebook, scratch);
		for (int i = 0; i < dims; i++)
			codebook[i] += scratch[i] / (float) (index + 1);
	}

	for (int index = 0; index < count; index++)
	{
		read_residual(codec, read, argument, index, codebook, scratch);
		largest = fmaxf(largest, ann_kernels.max_abs(scratch, NULL, dims) /
									 sqrtf(ann_kernels.dot(scratch, scratch, dims) + FLT_MIN));
	}
	info->units = INT8_MAX / largest;

	for (int index = 0; index < count; index++)
	{
		read_residual(codec, read, argument, index, codebook, scratch);
		ann_pq_direction(codec, scratch, codebook, direction);
		for (int number = 0; number < codec->subvectors; number++)
		{
			AnnSubspace subspace = ann_subspace(dims, codec->subvectors, number);

			memcpy(sample + part_offset(&subspace, count, index), direction + subspace.first,
				   subspace.width);
		}
	}
	info->error_dims = error_dims_of(codec, sample, count);
}

typedef struct KMeans
{
	AnnSubspace subspace;
	const int8_t *sample;
	int count;
	float *codebook;
	uint64_t seed;
	int draws;
} KMeans;

static const int8_t *
part_of(const KMeans *state, int index)
{
	return state->sample + part_offset(&state->subspace, state->count, index);
}

static void
place_centroid(KMeans *state, int centroid, const int8_t *values)
{
	int8_t *centroids = ann_subspace_centroids(&state->subspace, state->codebook);

	for (int i = 0; i < state->subspace.width; i++)
		centroids[ann_centroid_index(centroid, i)] = values[i];
}

static void
restart_centroid(KMeans *state, int centroid)
{
	const int8_t *worst = NULL;
	int32_t worst_distance = 0;

	for (int i = 0; i < RESTART_CANDIDATES; i++)
	{
		const int8_t *part =
			part_of(state, (int) (ann_sign_bits(state->seed, state->draws++) % state->count));
		int32_t distance = ann_pq_nearest(&state->subspace, state->codebook, part);

		if (worst == NULL || distance > worst_distance)
		{
			worst = part;
			worst_distance = distance;
		}
	}
	place_centroid(state, centroid, worst);
}

static void
move_centroids(KMeans *state)
{
	int width = state->subspace.width;
	int32_t sums[ANN_CENTROIDS * ANN_SUBSPACE_MAX_DIMS];
	int32_t members[ANN_CENTROIDS] = {0};

	memset(sums, 0, sizeof(int32_t) * ANN_CENTROIDS * width);
	for (int index = 0; index < state->count; index++)
	{
		const int8_t *part = part_of(state, index);
		int nearest = ann_pq_nearest(&state->subspace, state->codebook, part) % ANN_CENTROIDS;

		members[nearest]++;
		for (int i = 0; i < width; i++)
			sums[nearest * width + i] += part[i];
	}

	for (int c = 0; c < ANN_CENTROIDS; c++)
	{
		int8_t mean[ANN_SUBSPACE_MAX_DIMS];

		if (members[c] == 0)
		{
			restart_centroid(state, c);
			continue;
		}
		for (int i = 0; i < width; i++)
			mean[i] = (int8_t) lrint((double) sums[c * width + i] / members[c]);
		place_centroid(state, c, mean);
	}
}

void
ann_pq_train_subspace(const AnnCodec *codec, const int8_t *sample, int count, int subspace,
					  float *codebook)
{
	KMeans state = {.subspace = ann_subspace(codec->dims, codec->subvectors, subspace),
					.sample = sample,
					.count = count,
					.codebook = codebook,
					.seed = ann_sign_bits(codec->seed, subspace)};

	for (int c = 0; c < ANN_CENTROIDS; c++)
		place_centroid(&state, c,
					   part_of(&state, (int) (ann_sign_bits(state.seed, state.draws++) % count)));
	for (int round = 0; round < ROUNDS; round++)
		move_centroids(&state);
}
