/*
 * limits.c
 *	  Which dimensions and elements each vector type admits.
 */
#include <math.h>

#include "types/parse.h"

const AnnTypeLimits ann_vector_limits = {"vector", ANN_MAX_DIMS, INFINITY};
const AnnTypeLimits ann_halfvec_limits = {"halfvec", ANN_MAX_DIMS, 65520.0f};
const AnnTypeLimits ann_sparsevec_limits = {"sparsevec", ANN_SPARSE_MAX_DIMS, INFINITY};

bool
ann_input_fail(AnnInput *input, AnnProblem problem)
{
	input->problem = problem;
	return false;
}

bool
ann_input_check_dims_range(AnnInput *input)
{
	if (input->dim < 1)
		return ann_input_fail(input, ANN_PROBLEM_NO_DIMS);
	if (input->dim > input->type->max_dims)
		return ann_input_fail(input, ANN_PROBLEM_TOO_MANY_DIMS);
	return true;
}

bool
ann_input_check_dims(AnnInput *input)
{
	if (!ann_input_check_dims_range(input))
		return false;
	if (input->typmod != -1 && input->dim != input->typmod)
		return ann_input_fail(input, ANN_PROBLEM_TYPMOD);
	return true;
}

bool
ann_input_check_elements(AnnInput *input, const float *x, int n)
{
	float overflow = input->type->overflow;
	int valid = 0;

	/* Counting has no early exit, so it vectorizes. */
	for (int i = 0; i < n; i++)
		valid += fabsf(x[i]) < overflow;
	if (valid == n)
		return true;

	while (fabsf(*x) < overflow)
		x++;
	if (isnan(*x))
		return ann_input_fail(input, ANN_PROBLEM_NAN);
	return ann_input_fail(input, isinf(*x) ? ANN_PROBLEM_INFINITY : ANN_PROBLEM_OUT_OF_RANGE);
}
