/*
 * rotation.c
 *	  A seeded orthogonal map that spreads a vector evenly over its dimensions.
 *
 * A round flips random signs and applies the Hadamard transform to the longest
 * power-of-two span at the front of the vector, then to that at the back unless
 * they are the same.  One round turns a spike into a flat vector; the second
 * turns that into a bell-shaped one.  The spans may barely overlap, so between
 * the rounds the two halves of the vector are mixed.
 *
 * Stored codes depend on every detail here.  All kernel sets give the same bits.
 */
#include <math.h>

#include "quant/rotation.h"
#include "simd/simd.h"

#define ROUNDS 2

typedef struct Span
{
	float *values;
	int length;
	uint64_t seed;
} Span;

/* Lists the spans of one round, in order, and returns their number. */
static int
list_spans(float *values, int dims, uint64_t seed, int round, Span *spans)
{
	int length = 1;

	while (length * 2 <= dims)
		length *= 2;
	spans[0] = (Span){values, length, ann_sign_bits(seed, 2 * round)};
	spans[1] = (Span){values + dims - length, length, ann_sign_bits(seed, 2 * round + 1)};
	return length == dims ? 1 : 2;
}

/* Its own inverse, as are flip_signs and mix_halves(). */
static void
transform(const Span *span)
{
	ann_kernels.hadamard(span->values, span->length, (float) (1 / sqrt(span->length)));
}

static void
mix_halves(float *values, int dims)
{
	const float root_half = 0.70710678F;
	float *back = values + dims - dims / 2;

	for (int i = 0; i < dims / 2; i++)
	{
		float sum = values[i] + back[i];
		float difference = values[i] - back[i];

		values[i] = sum * root_half;
		back[i] = difference * root_half;
	}
}

void
ann_rotate(float *values, int dims, uint64_t seed)
{
	for (int round = 0; round < ROUNDS; round++)
	{
		Span spans[2];
		int count = list_spans(values, dims, seed, round, spans);

		if (round > 0 && count > 1)
			mix_halves(values, dims);
		for (int i = 0; i < count; i++)
		{
			ann_kernels.flip_signs(spans[i].values, spans[i].length, spans[i].seed);
			transform(&spans[i]);
		}
	}
}

void
ann_unrotate(float *values, int dims, uint64_t seed)
{
	for (int round = ROUNDS - 1; round >= 0; round--)
	{
		Span spans[2];
		int count = list_spans(values, dims, seed, round, spans);

		for (int i = count - 1; i >= 0; i--)
		{
			transform(&spans[i]);
			ann_kernels.flip_signs(spans[i].values, spans[i].length, spans[i].seed);
		}
		if (round > 0 && count > 1)
			mix_halves(values, dims);
	}
}
