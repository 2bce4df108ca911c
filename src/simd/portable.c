/*
 * portable.c
 *	  Every kernel in plain C, shaped so that a compiler can vectorise it.
 */
#include <math.h>

#include "simd/sets.h"

#define LANES 16

static ANN_SPECIALIZED float
term_of(AnnTerm term, float a, float b)
{
	if (term == ANN_TERM_PRODUCT)
		return a * b;
	if (term == ANN_TERM_SQUARED_DIFFERENCE)
		return (a - b) * (a - b);
	return fabsf(a - b);
}

static ANN_SPECIALIZED float
sum_terms(AnnTerm term, const float *a, const float *b, int n)
{
	float sums[LANES] = {0};
	int i = 0;

	for (; i + LANES <= n; i += LANES)
		for (int lane = 0; lane < LANES; lane++)
			sums[lane] += term_of(term, a[i + lane], b[i + lane]);
	for (int lane = 0; i + lane < n; lane++)
		sums[lane] += term_of(term, a[i + lane], b[i + lane]);
	for (int width = LANES / 2; width > 0; width /= 2)
		for (int lane = 0; lane < width; lane++)
			sums[lane] += sums[lane + width];
	return sums[0];
}

static float
l2_squared(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, a, b, n);
}

static float
dot(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_PRODUCT, a, b, n);
}

static float
l1(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, a, b, n);
}

static AnnCosineSums
cosine(const float *a, const float *b, int n)
{
	return (AnnCosineSums){dot(a, b, n), dot(a, a, n), dot(b, b, n)};
}

#define PORTABLE_KERNELS                                                                           \
	{                                                                                              \
		.name = "portable", .l2_squared = l2_squared, .dot = dot, .l1 = l1, .cosine = cosine,      \
	}

AnnKernels ann_kernels = PORTABLE_KERNELS;

void
ann_simd_use_portable(AnnKernels *kernels)
{
	*kernels = (AnnKernels) PORTABLE_KERNELS;
}
