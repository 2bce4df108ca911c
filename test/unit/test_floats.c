/*
 * test_floats.c
 *	  The kernels that compute in floats, against float64.
 */
#include <math.h>

#include "unit.h"

#define LONGEST 16000
#define HALF_INFINITY 0x7C00

/* What kernels returned for one pair of arrays. */
typedef struct Sums
{
	float l2_squared;
	float dot;
	float l1;
	AnnCosineSums cosine;
} Sums;

static double
half_value(uint16_t half)
{
	int exponent = (half >> 10) & 31;
	int mantissa = half & 1023;
	double size = exponent == 0 ? ldexp(mantissa, -24) : ldexp(1024 + mantissa, exponent - 25);

	if (exponent == 31)
		size = mantissa == 0 ? INFINITY : NAN;
	return half & 0x8000 ? -size : size;
}

static bool
same_float(float a, float b)
{
	return (isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b));
}

/* The error that the codec's bounds allow a sum whose terms' sizes add up to "size". */
static bool
is_near(float sum, double exact, double size, int n)
{
	return fabs(sum - exact) <= ann_sum_roundings(n) * ROUNDING * size;
}

static void
check_sums(Sums sums, Sums swapped, const float *a, const float *b, int n)
{
	double l2_squared = 0, dot = 0, dot_size = 0, l1 = 0, square_a = 0, square_b = 0;

	for (int i = 0; i < n; i++)
	{
		double x = a[i], y = b[i];

		l2_squared += (x - y) * (x - y);
		dot += x * y;
		dot_size += fabs(x * y);
		l1 += fabs(x - y);
		square_a += x * x;
		square_b += y * y;
	}
	CHECK(is_near(sums.l2_squared, l2_squared, l2_squared, n), "n = %d", n);
	CHECK(is_near(sums.dot, dot, dot_size, n), "n = %d", n);
	CHECK(is_near(sums.l1, l1, l1, n), "n = %d", n);
	CHECK(is_near(sums.cosine.dot, dot, dot_size, n), "n = %d", n);
	CHECK(is_near(sums.cosine.square_a, square_a, square_a, n), "n = %d", n);
	CHECK(is_near(sums.cosine.square_b, square_b, square_b, n), "n = %d", n);

	CHECK(same_float(sums.l2_squared, swapped.l2_squared), "n = %d", n);
	CHECK(same_float(sums.dot, swapped.dot), "n = %d", n);
	CHECK(same_float(sums.l1, swapped.l1), "n = %d", n);
	CHECK(same_float(sums.cosine.dot, swapped.cosine.dot), "n = %d", n);
	CHECK(same_float(sums.cosine.square_a, swapped.cosine.square_b), "n = %d", n);
}

static Sums
float_sums(const float *a, const float *b, int n)
{
	return (Sums){ann_kernels.l2_squared(a, b, n), ann_kernels.dot(a, b, n),
				  ann_kernels.l1(a, b, n), ann_kernels.cosine(a, b, n)};
}

static Sums
half_sums(const uint16_t *a, const uint16_t *b, int n)
{
	return (Sums){ann_kernels.half_l2_squared(a, b, n), ann_kernels.half_dot(a, b, n),
				  ann_kernels.half_l1(a, b, n), ann_kernels.half_cosine(a, b, n)};
}

static float *
guarded_normals(int slot, int placement, int n)
{
	float *values = guarded(slot, placement, n, sizeof(float));

	fill_normal(values, n);
	return values;
}

static void
check_float_sums(int n, int placement)
{
	float *a = guarded_normals(0, placement, n);
	float *b = guarded_normals(1, placement, n);

	check_sums(float_sums(a, b, n), float_sums(b, a, n), a, b, n);

	/* After a large first term, each addition to its partial sum rounds the same way. */
	for (int i = 0; i < n; i++)
		a[i] = b[i] = i == 0 ? 1 : 0x1.fep-13F;
	check_sums(float_sums(a, b, n), float_sums(b, a, n), a, b, n);
}

static void
test_float_sums(void)
{
	for_every_layout(check_float_sums);
}

static void
check_overflow(int n, int placement)
{
	float *a = guarded_normals(0, placement, n);
	float *b = guarded_normals(1, placement, n);
	int where = n - random_between(1, n < 20 ? n + 1 : 20);
	Sums sums;

	if (where < 0)
		return;
	a[where] = 3e38F;
	b[where] = -3e38F;
	sums = float_sums(a, b, n);
	CHECK(sums.l2_squared == INFINITY && sums.l1 == INFINITY, "n = %d", n);
	CHECK(sums.dot == -INFINITY && sums.cosine.dot == -INFINITY, "n = %d", n);
}

static void
test_overflow(void)
{
	for_every_layout(check_overflow);
}

static void
check_half_sums(int n, int placement)
{
	static float floats[2][LONGEST];
	uint16_t *halves[2];

	for (int k = 0; k < 2; k++)
	{
		halves[k] = guarded(k, placement, n, sizeof(uint16_t));
		for (int i = 0; i < n; i++)
		{
			/* Any finite half; or, so that no term hides another, one from 1 to 2. */
			if (placement == PLACEMENTS - 1)
				halves[k][i] = (halves[k][i] & 0x8000) | halves[k][i] % HALF_INFINITY;
			else
				halves[k][i] = (halves[k][i] & 0x83FF) | 0x3C00;
			floats[k][i] = (float) half_value(halves[k][i]);
		}
	}
	check_sums(half_sums(halves[0], halves[1], n), half_sums(halves[1], halves[0], n), floats[0],
			   floats[1], n);
}

static void
test_half_sums(void)
{
	for_every_layout(check_half_sums);
}

static void
check_half_round_trip(int n, int placement)
{
	uint16_t *halves = guarded(0, placement, n, sizeof(uint16_t));
	float *floats = guarded(1, placement, n, sizeof(float));
	uint16_t *again = guarded(2, placement, n, sizeof(uint16_t));

	ann_kernels.half_to_float(halves, floats, n);
	ann_kernels.float_to_half(floats, again, n);
	for (int i = 0; i < n; i++)
	{
		CHECK(same_float(floats[i], half_value(halves[i])), "half %04x", halves[i]);
		CHECK(same_float(floats[i], half_value(again[i])), "half %04x", halves[i]);
	}
}

static void
test_half_round_trip(void)
{
	for_every_layout(check_half_round_trip);
}

/* Every finite half, and the floats around its midpoint with the next, of both signs. */
static void
test_half_rounding(void)
{
	for (int half = 0; half < HALF_INFINITY; half++)
	{
		float low = (float) half_value(half);
		float middle =
			(low + (half + 1 == HALF_INFINITY ? 65536 : (float) half_value(half + 1))) / 2;
		float floats[16] = {low,    nextafterf(middle, 0),
							middle, nextafterf(middle, INFINITY),
							1e-45F, 65536,
							3e38F,  INFINITY};
		int expected[8] = {half, half,          half + half % 2, half + 1,
						   0,    HALF_INFINITY, HALF_INFINITY,   HALF_INFINITY};
		uint16_t halves[16];

		for (int i = 0; i < 8; i++)
			floats[i + 8] = -floats[i];
		ann_kernels.float_to_half(floats, halves, 16);
		for (int i = 0; i < 16; i++)
			CHECK(halves[i] == (expected[i % 8] | (i / 8) << 15), "%a gave %04x", floats[i],
				  halves[i]);
		ann_kernels.half_to_float(halves, floats, 16);
		for (int i = 0; i < 16; i++)
			CHECK(same_float(floats[i], half_value(halves[i])), "half %04x", halves[i]);
	}
}

static void
check_max_abs(int n, int placement)
{
	float *values = guarded_normals(0, placement, n);
	float *mean = guarded_normals(1, placement, n);
	float largest = 0, largest_centred = 0;

	if (n > 0)
	{
		values[placement == 1 ? n - 1 : random_between(0, n - 1)] = n % 2 ? 9 : -9;
		values[random_between(0, n - 1)] = NAN;
	}
	for (int i = 0; i < n; i++)
	{
		largest = fmaxf(largest, fabsf(values[i]));
		largest_centred = fmaxf(largest_centred, fabsf(values[i] - mean[i]));
	}
	CHECK(ann_kernels.max_abs(values, NULL, n) == largest, "n = %d", n);
	CHECK(ann_kernels.max_abs(values, mean, n) == largest_centred, "n = %d", n);
}

static void
test_max_abs(void)
{
	for_every_layout(check_max_abs);
}

static int
rounded(float value, int limit)
{
	return (int) rint(fmin(fmax(value, -limit), limit));
}

static void
check_rounding(int n, int placement)
{
	static const float awkward[] = {NAN,       INFINITY,  -INFINITY,  3e9F,
									0.5F / 16, 1.5F / 16, -2.5F / 16, 2.5F / 16384};
	float *values = guarded_normals(0, placement, n);
	float *mean = guarded_normals(1, placement, n);
	int8_t *bytes = guarded(2, placement, n, sizeof(int8_t));
	int16_t *words = guarded(3, placement, n, sizeof(int16_t));

	for (int i = 0; i < lengthof(awkward) && n > 0; i++)
		values[random_between(0, n - 1)] = awkward[i];

	ann_kernels.round_to_int8(values, NULL, 16, ANN_MATMUL_MAX, bytes, n);
	for (int i = 0; i < n; i++)
		CHECK(bytes[i] == rounded(values[i] * 16, ANN_MATMUL_MAX), "%d of %d", i, n);
	ann_kernels.round_to_int8(values, mean, 50.3F, 127, bytes, n);
	for (int i = 0; i < n; i++)
		CHECK(bytes[i] == rounded((values[i] - mean[i]) * 50.3F, 127), "%d of %d", i, n);
	ann_kernels.round_to_int16(values, 16384, words, n);
	for (int i = 0; i < n; i++)
		CHECK(words[i] == rounded(values[i] * 16384, INT16_MAX), "%d of %d", i, n);
}

static void
test_rounding(void)
{
	for_every_layout(check_rounding);
}

static void
check_scaled_codes(int n, int placement)
{
	const float scale = 0.013F;
	float *query = guarded_normals(0, placement, n);
	int8_t *code = guarded(1, placement, n, sizeof(int8_t));
	float *decoded = guarded(2, placement, n, sizeof(float));
	double l1 = 0, size = 0;

	ann_kernels.int8_to_float(code, scale, decoded, n);
	for (int i = 0; i < n; i++)
	{
		CHECK(decoded[i] == scale * (float) code[i], "%d of %d", i, n);
		l1 += fabs(query[i] - (double) scale * code[i]);
		size += fabsf(decoded[i]);
	}
	CHECK(is_near(ann_kernels.query_l1(query, code, scale, n), l1, l1 + size / ann_sum_roundings(n),
				  n),
		  "n = %d", n);
}

static void
test_scaled_codes(void)
{
	for_every_layout(check_scaled_codes);
}

const UnitTest float_tests[] = {
	{"float sums are accurate and symmetric", test_float_sums},
	{"float sums overflow to infinity", test_overflow},
	{"half sums are accurate and symmetric", test_half_sums},
	{"halves widen and narrow exactly", test_half_round_trip},
	{"floats round to the nearest even half", test_half_rounding},
	{"max_abs finds the largest value", test_max_abs},
	{"floats round to integers within a limit", test_rounding},
	{"scaled codes decode and give L1 distances", test_scaled_codes},
	{NULL, NULL},
};
