/*
 * scaled.c
 *	  What the quantizers share whose codes decode to a scale times small integers.
 *
 * As in RaBitQ, the scale is the one that makes the error orthogonal to the
 * residual, so that estimates have no bias and near points are estimated best.
 */
#include <string.h>

#include "quant/bound.h"
#include "quant/scaled.h"
#include "simd/simd.h"

double
ann_scaled_sum(AnnFloatSum kernel, const float *values, const int8_t *integers, float scale,
			   int dims)
{
	float decoded[ANN_DECODE_CHUNK];
	double sum = 0;

	for (int i = 0; i < dims; i += ANN_DECODE_CHUNK)
	{
		int count = ann_smaller(dims - i, ANN_DECODE_CHUNK);

		ann_kernels.int8_to_float(integers + i, scale, decoded, count);
		sum += kernel(values + i, decoded, count);
	}
	return sum;
}

void
ann_scaled_fit(const float *residual, const int8_t *integers, int dims, AnnCodeHeader *code)
{
	code->scale = 0;
	if (!ann_residual_vanishes(code))
		code->scale = (float) (code->residual_square /
							   ann_scaled_sum(ann_kernels.dot, residual, integers, 1, dims));
	code->error =
		(float) sqrt(ann_scaled_sum(ann_kernels.l2_squared, residual, integers, code->scale, dims));
}

void
ann_scaled_prepare_bytes(AnnProbe *probe, const float *query, int size, AnnQueryFacts *facts)
{
	int8_t *integers = ann_probe_query(probe);
	int dims = probe->dims;
	int32_t sum = 0;
	double square;

	probe->step = fmaxf(ann_kernels.max_abs(query, NULL, dims) / INT8_MAX, FLT_MIN);
	ann_kernels.round_to_int8(query, NULL, 1 / probe->step, INT8_MAX, integers, dims);
	memset(integers + dims, 0, size - dims);
	for (int i = 0; i < dims; i++)
		sum += integers[i];
	probe->query_sum = sum;

	/* Decoding it here rounds each value once. */
	square = ann_scaled_sum(ann_kernels.l2_squared, query, integers, probe->step, dims);
	facts->displacement = ann_length_at_most((float) square, dims) + FLT_EPSILON * facts->length;
}

/* The form is a constant here, which lets compilers vectorise the loop. */
static inline __attribute__((always_inline)) void
score_in_form(const AnnProbe *probe, AnnKeyForm form, const AnnCodeHeader *restrict headers,
			  const int32_t *restrict dots, int count, AnnScore *restrict scores)
{
	/* A copy, which the stores below cannot be taken to change. */
	const AnnProbe local = *probe;

	for (int i = 0; i < count; i++)
	{
		const AnnCodeHeader *code = &headers[i];

		/* In this order only the last product can underflow. */
		float product = local.step * (float) dots[i] * code->scale;
		AnnScore score = form == ANN_KEY_NEGATED_PRODUCT
							 ? ann_score_linear(&local.bound, code, local.base - product)
							 : ann_score_squared(&local.bound, code,
												 local.base + code->residual_square - 2 * product);

		scores[i].estimate = score.estimate;
		scores[i].lower = score.lower;
	}
}

void
ann_scaled_scores(const AnnProbe *probe, const AnnCodeHeader *headers, size_t stride,
				  const int32_t *dots, int count, AnnScore *scores)
{
	AnnCodeHeader adjacent[ANN_SCORE_CHUNK];

	for (int i = 0; i < count; i++)
		adjacent[i] = *(const AnnCodeHeader *) ((const char *) headers + i * stride);
	if (probe->form == ANN_KEY_NEGATED_PRODUCT)
		score_in_form(probe, ANN_KEY_NEGATED_PRODUCT, adjacent, dots, count, scores);
	else
		score_in_form(probe, ANN_KEY_SQUARED_L2, adjacent, dots, count, scores);
}
