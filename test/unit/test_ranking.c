/*
 * test_ranking.c
 *	  The kernels with which a build ranks candidates, and link distances in batches.
 */
#include <math.h>

#include "quant/codec.h"
#include "unit.h"

#define BATCH 70

static void
check_row(int n, int placement)
{
	int32_t *dots;
	float *scales, *squares, *out;
	int nearest;

	if (n < 1 || n > ANN_ROW_COLUMNS)
		return;
	dots = guarded(0, placement, n, sizeof(int32_t));
	scales = guarded(1, placement, n, sizeof(float));
	squares = guarded(2, placement, n, sizeof(float));
	out = guarded(3, placement, n, sizeof(float));
	fill_normal(scales, n);
	fill_normal(squares, n);

	nearest = ann_kernels.row_distances(dots, scales, squares, -1e-9F, 0.5F, out, n);
	for (int i = 0; i < n; i++)
	{
		CHECK(out[i] == fabsf(0.5F + squares[i] + -1e-9F * scales[i] * (float) dots[i]),
			  "column %d of %d", i, n);
		CHECK(ann_column_key(out[nearest], nearest) <= ann_column_key(out[i], i), "n = %d", n);
	}
}

static void
check_rank_below(int n, int placement)
{
	float *distances = guarded(0, placement, n, sizeof(float));
	uint64_t *out = guarded(1, placement, n, sizeof(uint64_t));
	float limit = placement == 1 ? INFINITY : (float) random_between(0, 20);
	int expected = 0;
	int count;

	if (n > ANN_ROW_COLUMNS)
		return;
	for (int i = 0; i < n; i++)
		distances[i] = i == 7 ? INFINITY : (float) random_between(0, 40);

	count = ann_kernels.rank_below(distances, n, limit, 1000, out);
	for (int i = 0; i < n; i++)
		if (distances[i] < limit)
		{
			uint32_t bits;

			memcpy(&bits, &distances[i], sizeof(bits));
			CHECK(out[expected++] == ((uint64_t) (bits | 0x80000000) << 32 | (1000 + i)),
				  "column %d of %d", i, n);
		}
	CHECK(count == expected, "n = %d", n);
}

static void
check_split(int n, int placement)
{
	uint64_t *items = guarded(0, placement, n, sizeof(uint64_t));
	uint64_t *above = guarded(1, placement, n, sizeof(uint64_t));
	uint64_t *before = memcpy(guarded(2, 0, n, sizeof(uint64_t)), items, n * sizeof(uint64_t));
	uint64_t pivot = n > 0 ? items[n / 2] : 0;
	int count = ann_kernels.split_at(items, n, pivot, above);
	int low = 0;
	int high = 0;

	for (int i = 0; i < n; i++)
		CHECK(before[i] == (before[i] <= pivot ? items[low++] : above[high++]), "%d of %d", i, n);
	CHECK(count == low, "n = %d", n);
}

static const int8_t *
random_code(int slot, int placement, int n)
{
	int8_t *code = guarded(slot, placement, n, 1);

	for (int i = 0; i < n; i++)
		code[i] = (int8_t) random_between(-127, 127);
	return code;
}

static void
check_dots(int n, int placement)
{
	const int8_t *a = random_code(0, placement, n);
	const int8_t *codes[] = {a, random_code(1, placement, n), random_code(2, placement, n)};
	const int8_t *b[9];
	int count = random_between(0, lengthof(b));
	int32_t *out = guarded(3, placement, count, sizeof(int32_t));

	for (int i = 0; i < lengthof(b); i++)
		b[i] = codes[random_between(0, 2)];
	ann_kernels.int8_dots(a, b, n, count, out);
	for (int i = 0; i < count; i++)
		CHECK(out[i] == ann_kernels.int8_dot(a, b[i], n), "%d of %d, n = %d", i, count, n);
}

static void
test_kernels(void)
{
	for_every_layout(check_row);
	for_every_layout(check_rank_below);
	for_every_layout(check_split);
	for_every_layout(check_dots);
}

static void
test_link_distances(void)
{
	const AnnMetric metrics[] = {ANN_METRIC_L2, ANN_METRIC_IP, ANN_METRIC_COSINE, ANN_METRIC_L1};
	const AnnCodeHeader *to[BATCH];
	float point[50], centre[50] = {0}, scratch[50], out[BATCH];

	for (int m = 0; m < lengthof(metrics); m++)
	{
		AnnCodec codec;
		char *codes;

		ann_codec_init(&codec, metrics[m], ANN_QUANTIZER_SQ8, lengthof(point), 1);
		codes = guarded(0, 0, BATCH, codec.code_size);
		for (size_t i = 0; i < BATCH; i++)
		{
			AnnCodeHeader *code = (AnnCodeHeader *) (codes + i * codec.code_size);

			fill_normal(point, lengthof(point));
			ann_codec_encode(&codec, point, centre, 0, code, scratch);
			to[i] = code;
		}
		ann_codec_link_distances(&codec, to[0], to, BATCH, out);
		for (int i = 0; i < BATCH; i++)
			CHECK(out[i] == link_between(&codec, to[0], to[i]), "metric %d, %d", m, i);
	}
}

const UnitTest ranking_tests[] = {
	{"ranking kernels agree with plain loops", test_kernels},
	{"a batch of link distances equals the single ones", test_link_distances},
	{NULL, NULL}};
