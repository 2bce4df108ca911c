/*
 * test_rotation.c
 *	  The rotation and the kernels that it is made of.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "quant/codec.h"
#include "quant/rotation.h"
#include "unit.h"

static float before[ANN_MAX_DIMS];
static float after[ANN_MAX_DIMS];

static double
square_of(const float *values, int n)
{
	double square = 0;

	for (int i = 0; i < n; i++)
		square += (double) values[i] * values[i];
	return square;
}

/* Guarded random values, with a copy in "before". */
static float *
guarded_input(int n, int placement)
{
	fill_normal(before, n);
	return memcpy(guarded(0, placement, n, sizeof(float)), before, n * sizeof(float));
}

static void
check_flip_signs(int n, int placement)
{
	uint64_t seed = random_bits();
	float *values = guarded_input(n, placement);

	ann_kernels.flip_signs(values, n, seed);
	for (int i = 0; i < n; i++)
		CHECK(values[i] == ((ann_sign_bits(seed, i / 64) >> i % 64) & 1 ? -before[i] : before[i]),
			  "%d of %d", i, n);
}

static void
test_flip_signs(void)
{
	for_every_layout(check_flip_signs);
}

static void
check_hadamard(int n, int placement)
{
	float *values = guarded_input(n, placement);
	double tolerance = 16 * ROUNDING * sqrt(square_of(before, n));

	ann_kernels.hadamard(values, n, 0.25F);

	/* The definition takes n steps an output, so long transforms are sampled. */
	for (int i = 0; i < n; i += n <= 256 ? 1 : random_between(1, n / 16))
	{
		double exact = 0;

		for (int j = 0; j < n; j++)
			exact += __builtin_parity(i & j) ? -before[j] : before[j];
		CHECK(fabs(values[i] - exact / 4) <= tolerance, "%d of %d", i, n);
	}
}

static void
test_hadamard(void)
{
	for (int placement = 0; placement < PLACEMENTS; placement++)
		for (int n = 1; n <= ANN_MAX_DIMS; n *= 2)
			check_hadamard(n, placement);
}

static void
check_orthogonal(int n, int placement)
{
	uint64_t seed = random_bits();
	float *values;
	double length;

	if (n == 0)
		return;
	values = guarded_input(n, placement);
	length = sqrt(square_of(values, n));
	ann_rotate(values, n, seed);
	CHECK(fabs(sqrt(square_of(values, n)) - length) <= ANN_ROTATION_ERROR * length, "n = %d", n);

	ann_unrotate(values, n, seed);
	for (int i = 0; i < n; i++)
		values[i] -= before[i];
	CHECK(sqrt(square_of(values, n)) <= ANN_ROTATION_ERROR * length, "n = %d", n);
}

static void
test_orthogonal(void)
{
	for_every_layout(check_orthogonal);
}

/* A unit vector's largest value after rotation, in standard deviations. */
static double
peak_of_run(int dims, int length)
{
	int first = random_between(0, 1) ? random_between(0, dims - length) : 0;

	for (int i = 0; i < dims; i++)
		after[i] = i >= first && i < first + length ? (float) (1 / sqrt(length)) : 0;
	ann_rotate(after, dims, random_bits());
	return ann_kernels.max_abs(after, NULL, dims) * sqrt(dims);
}

/* The largest value sets a code's step, so it should be that of a bell curve. */
static void
test_spikes_spread(void)
{
	static const int dims[] = {33, 100, 127, 128, 129, 384, 768, 1023, 1024, 1536, 16000};
	const int trials = 40;

	for (int d = 0; d < lengthof(dims); d++)
	{
		int lengths[] = {1, 2, 4, 16, dims[d] / 2, dims[d]};

		for (int k = 0; k < lengthof(lengths); k++)
		{
			double mean = 0;

			for (int trial = 0; trial < trials; trial++)
				mean += peak_of_run(dims[d], lengths[k]) / trials;
			CHECK(mean <= 1.1 * sqrt(2 * log(dims[d])), "%d of %d: %.2f", lengths[k], dims[d],
				  mean);
		}
	}
}

/* Indexes on disk hold rotated vectors: a change here is a change of format. */
static void
test_format(void)
{
	static const int dims[] = {1,   2,   3,   16,   33,   64,   100,  128,
							   256, 384, 768, 1023, 1024, 3072, 4096, 16000};
	uint64_t checksum = 0;

	for (int d = 0; d < lengthof(dims); d++)
	{
		for (int i = 0; i < dims[d]; i++)
			after[i] = (float) (i * 37 % 101 - 50) / 7;
		ann_rotate(after, dims[d], 20 + d);
		for (int i = 0; i < dims[d]; i++)
		{
			uint32_t bits;

			memcpy(&bits, &after[i], sizeof(bits));
			checksum = (checksum ^ bits) * UINT64_C(0x100000001B3);
		}
	}
	CHECK(checksum == UINT64_C(0x0ADDA6B806DCC663), "%016" PRIX64, checksum);
}

const UnitTest rotation_tests[] = {
	{"signs flip as the seed says", test_flip_signs},
	{"the Hadamard transform meets its definition", test_hadamard},
	{"rotation keeps lengths and can be undone", test_orthogonal},
	{"rotation spreads spikes", test_spikes_spread},
	{"rotation gives the stored checksum", test_format},
	{NULL, NULL},
};
