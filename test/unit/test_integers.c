/*
 * test_integers.c
 *	  The kernels that compute in integers, against exact sums.
 */
#include <math.h>
#include <string.h>

#include "unit.h"

#define MOST_CODES 9
#define UNTOUCHED 0x5A5A5A5A

typedef enum Filling
{
	FILL_RANDOM,
	FILL_HIGHEST,
	FILL_LOWEST
} Filling;

static int
filled(Filling filling, int limit)
{
	if (filling == FILL_RANDOM)
		return random_between(-limit, limit);
	return filling == FILL_HIGHEST ? limit : -limit;
}

static int8_t *
guarded_int8s(int slot, int placement, int n, Filling filling, int limit)
{
	int8_t *values = guarded(slot, placement, n, sizeof(int8_t));

	for (int i = 0; i < n; i++)
		values[i] = (int8_t) filled(filling, limit);
	return values;
}

static int64_t
exact_dot(const int8_t *a, const int8_t *b, int n)
{
	int64_t sum = 0;

	for (int i = 0; i < n; i++)
		sum += a[i] * b[i];
	return sum;
}

static void
check_int8_dot(int n, int placement)
{
	for (Filling filling = FILL_RANDOM; filling <= FILL_LOWEST; filling++)
	{
		int8_t *a = guarded_int8s(0, placement, n, filling, 127);
		int8_t *b =
			guarded_int8s(1, placement, n, filling == FILL_RANDOM ? filling : FILL_LOWEST, 127);

		CHECK(ann_kernels.int8_dot(a, b, n) == exact_dot(a, b, n), "n = %d", n);
	}
}

static void
test_int8_dot(void)
{
	for_every_layout(check_int8_dot);
}

static void
check_query_dots(int n, int placement)
{
	int count = random_between(1, MOST_CODES);
	int stride = n + random_between(0, 19);
	int limit = n <= 512 ? INT16_MAX : ((1 << 24) - 1) / n;
	bool extreme = placement == PLACEMENTS - 1;
	int16_t *query = guarded(0, placement, n, sizeof(int16_t));
	int8_t *codes = guarded(1, placement, (count - 1) * stride + n, sizeof(int8_t));
	int32_t *dots = guarded(2, placement, count, sizeof(int32_t));

	for (int i = 0; i < n; i++)
		query[i] = (int16_t) filled(extreme ? FILL_LOWEST : FILL_RANDOM, limit);
	if (extreme)
		memset(codes, INT8_MIN, n);

	ann_kernels.query_dots(query, codes, n, stride, count, dots);
	for (int k = 0; k < count; k++, codes += stride)
	{
		int64_t exact = 0;

		for (int i = 0; i < n; i++)
			exact += query[i] * codes[i];
		CHECK(dots[k] == exact, "n = %d, code %d of %d", n, k, count);
	}
}

static void
test_query_dots(void)
{
	for_every_layout(check_query_dots);
}

static void
check_nibble_dots(int bytes, int placement)
{
	int count = random_between(1, MOST_CODES);
	int stride = bytes + random_between(0, 19);
	bool extreme = placement == PLACEMENTS - 1;
	int8_t *query =
		guarded_int8s(0, placement, 2 * bytes, extreme ? FILL_LOWEST : FILL_RANDOM, 127);
	uint8_t *codes = guarded(1, placement, (count - 1) * stride + bytes, 1);
	int32_t *dots = guarded(2, placement, count, sizeof(int32_t));

	if (extreme)
		memset(codes, 0x77, bytes);
	ann_kernels.nibble_dots(query, codes, bytes, stride, count, dots);
	for (int k = 0; k < count; k++)
	{
		const uint8_t *code = codes + k * stride;
		int64_t with_query = 0, with_first = 0;

		for (int half = 0; half < 2; half++)
			for (int i = 0; i < bytes; i++)
			{
				int64_t level = (int64_t) ann_nibble_levels[(code[i] >> 4 * half) & 15];

				with_query += (level + ANN_NIBBLE_BIAS) * query[half * bytes + i];
				with_first += level * ann_nibble_levels[(codes[i] >> 4 * half) & 15];
			}
		CHECK(dots[k] == with_query, "%d bytes, code %d of %d", bytes, k, count);
		CHECK(ann_kernels.nibble_dot(codes, code, bytes) == with_first, "%d bytes", bytes);
	}
}

static void
test_nibble_dots(void)
{
	for_every_layout(check_nibble_dots);
}

static void
check_bit_dots(int bytes, int placement)
{
	int count = random_between(1, MOST_CODES);
	int stride = bytes + random_between(0, 19);
	bool extreme = placement == PLACEMENTS - 1;
	int8_t *query =
		guarded_int8s(0, placement, 8 * bytes, extreme ? FILL_LOWEST : FILL_RANDOM, 127);
	uint8_t *codes = guarded(1, placement, (count - 1) * stride + bytes, 1);
	int32_t *dots = guarded(2, placement, count, sizeof(int32_t));

	if (extreme)
		memset(codes, 0xFF, bytes);
	ann_kernels.bit_dots(query, codes, bytes, stride, count, dots);
	for (int k = 0; k < count; k++, codes += stride)
	{
		int64_t exact = 0;

		for (int i = 0; i < 8 * bytes; i++)
			exact += query[i] * ((codes[i / 8] >> i % 8) & 1);
		CHECK(dots[k] == exact, "%d bytes, code %d of %d", bytes, k, count);
	}
}

static void
test_bit_dots(void)
{
	for_every_layout(check_bit_dots);
}

static void
check_centroids(int pairs, int placement, Filling filling)
{
	int dims = 2 * pairs;
	int8_t *centroids = guarded_int8s(0, placement, dims * ANN_CENTROIDS, filling, 127);
	int16_t *point = guarded(1, placement, dims, sizeof(int16_t));
	int16_t *query = guarded(2, placement, dims, sizeof(int16_t));
	int16_t *dots = guarded(3, placement, ANN_CENTROIDS, sizeof(int16_t));
	double least = INFINITY;

	for (int i = 0; i < dims; i++)
	{
		point[i] = (int16_t) -filled(filling, 127);
		query[i] = (int16_t) filled(filling ? FILL_HIGHEST : FILL_RANDOM, INT16_MAX / dims);
	}
	ann_kernels.centroid_dots(query, centroids, pairs, dots);
	for (int c = 0; c < ANN_CENTROIDS; c++)
	{
		double dot = 0, square = 0;

		for (int i = 0; i < dims; i++)
		{
			int index = (i / 2 * ANN_CENTROIDS + c) * 2 + i % 2;
			double value = centroids[index];

			dot += value * query[i];
			square += (value - point[i]) * (value - point[i]);
		}
		CHECK(dots[c] == floor(ldexp(dot, -ANN_CENTROID_SHIFT) + 0.5), "%d pairs, centroid %d",
			  pairs, c);
		least = fmin(least, square * ANN_CENTROIDS + c);
	}
	CHECK(ann_kernels.nearest_centroid(point, centroids, pairs) == least, "%d pairs", pairs);
}

static void
test_centroids(void)
{
	for (int pairs = 1; pairs <= ANN_CENTROID_MAX_PAIRS; pairs++)
		for (int placement = 0; placement < PLACEMENTS; placement++)
			for (Filling filling = FILL_RANDOM; filling <= FILL_LOWEST; filling++)
				check_centroids(pairs, placement, filling);
}

static void
check_bit_counts(int bytes, int placement)
{
	uint8_t *a = guarded(0, placement, bytes, 1);
	uint8_t *b = guarded(1, placement, bytes, 1);
	AnnJaccardCounts counts = ann_kernels.jaccard_counts(a, b, bytes);
	int64_t both = 0, either = 0;

	for (int i = 0; i < bytes * 8; i++)
	{
		both += ((a[i / 8] & b[i / 8]) >> i % 8) & 1;
		either += ((a[i / 8] | b[i / 8]) >> i % 8) & 1;
	}
	CHECK(counts.both == both && counts.either == either, "%d bytes", bytes);
	CHECK(ann_kernels.hamming(a, b, bytes) == either - both, "%d bytes", bytes);

	memset(a, 0xFF, bytes);
	memset(b, 0, bytes);
	CHECK(ann_kernels.hamming(a, b, bytes) == bytes * 8, "%d bytes", bytes);
	CHECK(ann_kernels.jaccard_counts(a, a, bytes).both == bytes * 8, "%d bytes", bytes);
}

static void
test_bit_counts(void)
{
	for_every_layout(check_bit_counts);
	check_bit_counts(1000003, 1);
}

typedef struct Product
{
	int a_rows;
	int columns;
	int stride;
	Filling a_filling;
	Filling b_filling;
} Product;

static void
check_product(Product product)
{
	int placement = random_between(0, PLACEMENTS - 1);
	int stride = product.stride;
	int out_stride = product.columns + random_between(0, 3);
	int8_t *a =
		guarded_int8s(0, placement, product.a_rows * stride, product.a_filling, ANN_MATMUL_MAX);
	int8_t *b =
		guarded_int8s(1, placement, product.columns * stride, product.b_filling, ANN_MATMUL_MAX);
	char *packed = guarded(2, placement, ann_matmul_packed_size(product.columns, stride), 1);
	int32_t *out = guarded(3, placement, product.a_rows * out_stride, sizeof(int32_t));

	for (int i = 0; i < product.a_rows * out_stride; i++)
		out[i] = UNTOUCHED;
	ann_matmul_pack(b, product.columns, stride, packed);
	ann_kernels.matmul(a, product.a_rows, packed, product.columns, stride, out, out_stride);

	for (int i = 0; i < product.a_rows; i++)
		for (int j = 0; j < out_stride; j++)
			CHECK(out[i * out_stride + j] ==
					  (j < product.columns ? exact_dot(a + i * stride, b + j * stride, stride)
										   : UNTOUCHED),
				  "row %d of %d, column %d of %d, stride %d", i, product.a_rows, j, product.columns,
				  stride);
}

static void
test_matmul_shapes(void)
{
	for (int a_rows = 0; a_rows <= 17; a_rows++)
		for (int b_rows = 0; b_rows <= 66; b_rows++)
			check_product((Product){.a_rows = a_rows,
									.columns = b_rows,
									.stride = random_between(1, 5) * ANN_MATMUL_STRIDE_UNIT});
	for (int a_rows = 95; a_rows < 200; a_rows += a_rows % 96 == 1 ? 94 : 1)
		check_product((Product){.a_rows = a_rows, .columns = 70, .stride = 96});
}

static void
test_matmul_extremes(void)
{
	for (Filling a = FILL_RANDOM; a <= FILL_LOWEST; a++)
		for (Filling b = FILL_RANDOM; b <= FILL_LOWEST; b++)
			check_product((Product){
				.a_rows = 7, .columns = 33, .stride = 16000, .a_filling = a, .b_filling = b});
}

const UnitTest integer_tests[] = {
	{"codes multiply exactly", test_int8_dot},
	{"queries multiply by codes exactly", test_query_dots},
	{"nibbles multiply exactly", test_nibble_dots},
	{"queries multiply by bits exactly", test_bit_dots},
	{"centroids are measured exactly", test_centroids},
	{"bits are counted exactly", test_bit_counts},
	{"matrices of every shape multiply exactly", test_matmul_shapes},
	{"matrix sums do not overflow", test_matmul_extremes},
	{NULL, NULL},
};
