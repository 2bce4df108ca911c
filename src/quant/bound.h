/*
 * bound.h
 *	  From an estimate of a key to a lower bound on it.
 */
#ifndef ANN_BOUND_H
#define ANN_BOUND_H

#include <float.h>
#include <math.h>

#include "quant/quantizer.h"

/* The most that a vector's length can be, given the float sum of its squares. */
extern double ann_length_at_most(float square, int dims);

/* Widens the error that a quantizer measured by all that rounding may hide. */
extern void ann_bound_code_error(const AnnCodec *codec, AnnCodeHeader *code);

extern void ann_bound_prepare(AnnProbe *probe, const AnnQueryFacts *query);

/* Written so that the NaNs of a damaged code give the widest score. */
static inline AnnScore
ann_score_clamped(const AnnBound *bound, float estimate, float lower)
{
	estimate = estimate < FLT_MAX ? estimate : FLT_MAX;
	estimate = estimate > bound->least ? estimate : bound->least;
	lower = lower > bound->least ? lower : bound->least;
	return (AnnScore){estimate, lower < estimate ? lower : estimate};
}

/* For an estimate whose error does not grow with the distance. */
static inline AnnScore
ann_score_linear(const AnnBound *bound, const AnnCodeHeader *code, float estimate)
{
	float slack = bound->error_weight * code->error +
				  bound->residual_weight * (sqrtf(code->residual_square) + code->error) +
				  bound->margin;

	return ann_score_clamped(bound, estimate, estimate * bound->shrink - slack);
}

/* For squared L2 from a code whose error is orthogonal to its residual. */
static inline AnnScore
ann_score_squared(const AnnBound *bound, const AnnCodeHeader *code, float estimate)
{
	float error = bound->error_weight * code->error;
	float decoded_square = code->residual_square + code->error * code->error;
	float square = estimate - (bound->residual_weight * decoded_square + bound->query_slack);
	float distance = sqrtf((square > 0 ? square : 0) + error * error) - error;

	return ann_score_clamped(bound, estimate, distance * distance * bound->shrink - bound->margin);
}

#endif /* ANN_BOUND_H */
