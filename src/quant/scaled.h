/*
 * scaled.h
 *	  What the quantizers share whose codes decode to a scale times small integers.
 */
#ifndef ANN_SCALED_H
#define ANN_SCALED_H

#include "quant/quantizer.h"

/* Values that are decoded at a time. */
#define ANN_DECODE_CHUNK 512

typedef float (*AnnFloatSum)(const float *a, const float *b, int n);

/* Such a residual is stored as zero. */
static inline bool
ann_residual_vanishes(const AnnCodeHeader *code)
{
	return code->residual_square < 1e-38F;
}

/* A float kernel's sum between values and scale * integers. */
extern double ann_scaled_sum(AnnFloatSum kernel, const float *values, const int8_t *integers,
							 float scale, int dims);

/* Sets the scale and the error of a code whose residual_square is set. */
extern void ann_scaled_fit(const float *residual, const int8_t *integers, int dims,
						   AnnCodeHeader *code);

/* Stores a query as "size" signed bytes, of which those past its end are zero. */
extern void ann_scaled_prepare_bytes(AnnProbe *probe, const float *query, int size,
									 AnnQueryFacts *facts);

/* Scores codes whose integers have these products with the stored query. */
extern void ann_scaled_scores(const AnnProbe *probe, const AnnCodeHeader *headers, size_t stride,
							  const int32_t *dots, int count, AnnScore *scores);

/* Squared L2 between codes whose integers have this product. */
static inline float
ann_scaled_distance(const AnnCodeHeader *a, const AnnCodeHeader *b, int32_t dot)
{
	return (float) ((double) a->residual_square + b->residual_square -
					(double) a->scale * b->scale * (2.0 * dot));
}

#endif /* ANN_SCALED_H */
