/*
 * test_sparse.c
 *	  Properties of the sparse and bits codecs.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "quant/bits.h"
#include "quant/sparse.h"
#include "unit.h"

/* Both vectors of a pair draw their entries from this many indexes. */
#define PLACES 1500
#define MOST_BITS 300

static AnnCodec codec;
static float scratch[ANN_SPARSE_DIMS];

static AnnScore
score_of(const float *query, const void *code, AnnProbePurpose purpose)
{
	AnnProbe *probe = malloc(codec.probe_size);
	AnnScore score;

	ann_codec_prepare(&codec, query, NULL, purpose, probe, scratch);
	score = ann_codec_score(probe, code);
	free(probe);
	return score;
}

/* Returns whether the vector, spread out in "dense", has an ordinary point. */
static bool
draw_sparse(int places, int stride, float scale, float *dense, float *point)
{
	int32_t indices[PLACES];
	float values[PLACES];
	bool equal_sizes = random_between(0, 3) == 0;
	int count = 0;

	for (int i = 0; i < places; i++)
	{
		float value = random_normal() + 1;

		dense[i] = random_between(0, 1) ? 0 : scale * (equal_sizes ? copysignf(1, value) : value);
		indices[count] = i * stride;
		values[count] = dense[i];
		count += dense[i] != 0;
	}
	ann_sparse_to_floats(codec.metric, indices, values, count, point);
	return ann_codec_normalize(&codec, point, point) == ANN_POINT_ORDINARY;
}

static double
true_key(const float *a, const float *b, int n)
{
	double dot = 0, square_a = 0, square_b = 0, l1 = 0, l2 = 0;

	for (int i = 0; i < n; i++)
	{
		dot += (double) a[i] * b[i];
		square_a += (double) a[i] * a[i];
		square_b += (double) b[i] * b[i];
		l1 += fabs((double) a[i] - b[i]);
		l2 += pow((double) a[i] - b[i], 2);
	}
	if (codec.metric == ANN_METRIC_COSINE)
		return 2 - 2 * dot / sqrt(square_a * square_b);
	return codec.metric == ANN_METRIC_IP ? -dot : codec.metric == ANN_METRIC_L1 ? l1 : l2;
}

/* Buckets repeat at the longer strides, and the longer vectors fit in neither code nor point. */
static void
test_sparse_bound(void)
{
	static const int lengths[] = {1, 3, 40, 320, PLACES};
	static const int strides[] = {1, 4096, 25033, 600000};
	static const float scales[] = {1e-42F, 1e-22F, 1e-3F, 1, 1, 1, 1e14F};

	for (int trial = 0; trial < 2000; trial++)
	{
		int places = lengths[random_between(0, lengthof(lengths) - 1)];
		int stride = strides[random_between(0, lengthof(strides) - 1)];
		float dense[2][PLACES], points[2][ANN_SPARSE_DIMS];
		bool ordinary = true;
		void *code;

		ann_codec_init(&codec, ANN_METRIC_L2 + trial % 4, ANN_QUANTIZER_SPARSE, 1000000000, 0);
		for (int i = 0; i < 2; i++)
			ordinary &= draw_sparse(places, stride, scales[random_between(0, lengthof(scales) - 1)],
									dense[i], points[i]);
		if (!ordinary)
			continue;

		code = guarded(0, 1, codec.code_size / 4, 4);
		CHECK(!isnan(score_of(points[0], code, ANN_PROBE_LIKELY).lower), "random bytes, trial %d",
			  trial);
		ann_codec_decode(&codec, code, NULL, scratch);

		ann_codec_encode(&codec, points[0], NULL, 0, code, scratch);
		for (int i = 0; i < 2; i++)
			CHECK(score_of(points[i], code, ANN_PROBE_CERTAIN).lower <=
					  true_key(dense[0], dense[i], places),
				  "trial %d, query %d", trial, i);
	}
}

static void
test_sparse_estimate(void)
{
	for (int trial = 0; trial < 200; trial++)
	{
		float dense[2][100], points[2][ANN_SPARSE_DIMS], zero[100] = {0};
		double key, size;
		void *code;

		ann_codec_init(&codec, ANN_METRIC_L2 + trial % 4, ANN_QUANTIZER_SPARSE, 30000, 0);
		code = guarded(0, 1, codec.code_size / 4, 4);
		for (int i = 0; i < 2; i++)
			draw_sparse(100, 7, 1, dense[i], points[i]);
		ann_codec_encode(&codec, points[0], NULL, 0, code, scratch);

		key = true_key(dense[0], dense[1], 100);
		size = codec.metric == ANN_METRIC_COSINE ? 1 : ann_kernels.l2_squared(dense[1], zero, 100);
		CHECK(fabs(score_of(points[1], code, ANN_PROBE_LIKELY).estimate - key) < size / 50,
			  "trial %d", trial);
		CHECK(key - score_of(points[1], code, ANN_PROBE_LIKELY).lower < size / 20, "trial %d",
			  trial);
		CHECK(link_between(&codec, code, code) < 0.02F, "trial %d", trial);
	}
}

static void
test_bits(void)
{
	for (int dims = 1; dims <= MOST_BITS; dims++)
		for (AnnMetric metric = ANN_METRIC_HAMMING; metric <= ANN_METRIC_JACCARD; metric++)
		{
			float points[2][MOST_BITS];
			int both = 0, either = 0;
			AnnScore score;
			double key;
			void *code;

			ann_codec_init(&codec, metric, ANN_QUANTIZER_BITS, dims, 0);
			for (int i = 0; i < 2; i++)
			{
				uint8_t *bits = guarded(0, 1, (dims + 7) / 8, 1);

				bits[0] |= 0x80;
				ann_bits_to_floats(bits, dims, points[i]);
				ann_codec_normalize(&codec, points[i], points[i]);
			}
			for (int i = 0; i < dims; i++)
			{
				both += points[0][i] > 0 && points[1][i] > 0;
				either += points[0][i] > 0 || points[1][i] > 0;
			}
			key = metric == ANN_METRIC_HAMMING ? either - both : 1 - (double) both / either;

			code = guarded(1, 1, codec.code_size / 4, 4);
			ann_codec_encode(&codec, points[0], NULL, 0, code, scratch);
			score = score_of(points[1], code, ANN_PROBE_CERTAIN);
			CHECK(score.estimate == (float) key && score.lower <= key &&
					  score.lower >= key * (1 - 4 * ROUNDING),
				  "metric %d, %d bits", metric, dims);
			ann_codec_decode(&codec, code, NULL, scratch);
			CHECK(memcmp(scratch, points[0], dims * sizeof(float)) == 0, "%d bits", dims);
		}
}

const UnitTest sparse_tests[] = {
	{"a sparse code's certain bound holds", test_sparse_bound},
	{"a sparse code that leaves nothing out is accurate", test_sparse_estimate},
	{"a code of bits is exact", test_bits},
	{NULL, NULL},
};
