/*
 * arithmetic.c
 *	  Element-wise operators, norms and normalization.
 */
#include "postgres.h"

#include <math.h>

#include "utils/float.h"

#include "simd/simd.h"
#include "types/value.h"

typedef enum Operation
{
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY
} Operation;

static AnnVector *
operate(Operation operation, const AnnVector *a, const AnnVector *b)
{
	int dim = a->dim;
	AnnInput check = {.type = &ann_vector_limits};
	AnnVector *result;

	ann_check_same_dims(a->dim, b->dim);
	result = ann_vector_new(dim);
	switch (operation)
	{
		case OPERATION_ADD:
			for (int i = 0; i < dim; i++)
				result->x[i] = a->x[i] + b->x[i];
			break;
		case OPERATION_SUBTRACT:
			for (int i = 0; i < dim; i++)
				result->x[i] = a->x[i] - b->x[i];
			break;
		case OPERATION_MULTIPLY:
			for (int i = 0; i < dim; i++)
				result->x[i] = a->x[i] * b->x[i];
			break;
	}
	if (!ann_input_check_elements(&check, result->x, dim))
		float_overflow_error();
	return result;
}

static void
check_underflow(const AnnVector *a, const AnnVector *b, const AnnVector *product)
{
	int vanished = 0;

	for (int i = 0; i < product->dim; i++)
		vanished += (product->x[i] == 0) & (a->x[i] != 0) & (b->x[i] != 0);
	if (vanished > 0)
		float_underflow_error();
}

static Datum
operate_on_vectors(FunctionCallInfo fcinfo, Operation operation)
{
	AnnDatum holders[2];
	const AnnVector *a = ann_datum_open(&holders[0], PG_GETARG_DATUM(0));
	const AnnVector *b = ann_datum_open(&holders[1], PG_GETARG_DATUM(1));
	AnnVector *result = operate(operation, a, b);

	if (operation == OPERATION_MULTIPLY)
		check_underflow(a, b, result);
	PG_RETURN_POINTER(result);
}

static Datum
operate_on_halfvecs(FunctionCallInfo fcinfo, Operation operation)
{
	AnnVector *a = ann_halfvec_widen(PG_GETARG_DATUM(0));
	AnnVector *b = ann_halfvec_widen(PG_GETARG_DATUM(1));
	AnnVector *wide = operate(operation, a, b);
	AnnHalfvec *result = ann_halfvec_narrow(wide->x, wide->dim);

	if (operation == OPERATION_MULTIPLY)
	{
		ann_kernels.half_to_float(result->x, wide->x, wide->dim);
		check_underflow(a, b, wide);
	}
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_vector_add);
Datum
ann_vector_add(PG_FUNCTION_ARGS)
{
	return operate_on_vectors(fcinfo, OPERATION_ADD);
}

PG_FUNCTION_INFO_V1(ann_vector_sub);
Datum
ann_vector_sub(PG_FUNCTION_ARGS)
{
	return operate_on_vectors(fcinfo, OPERATION_SUBTRACT);
}

PG_FUNCTION_INFO_V1(ann_vector_mul);
Datum
ann_vector_mul(PG_FUNCTION_ARGS)
{
	return operate_on_vectors(fcinfo, OPERATION_MULTIPLY);
}

PG_FUNCTION_INFO_V1(ann_halfvec_add);
Datum
ann_halfvec_add(PG_FUNCTION_ARGS)
{
	return operate_on_halfvecs(fcinfo, OPERATION_ADD);
}

PG_FUNCTION_INFO_V1(ann_halfvec_sub);
Datum
ann_halfvec_sub(PG_FUNCTION_ARGS)
{
	return operate_on_halfvecs(fcinfo, OPERATION_SUBTRACT);
}

PG_FUNCTION_INFO_V1(ann_halfvec_mul);
Datum
ann_halfvec_mul(PG_FUNCTION_ARGS)
{
	return operate_on_halfvecs(fcinfo, OPERATION_MULTIPLY);
}

/* Squares of floats are exact in float64 and cannot overflow, so every CPU agrees on this. */
static double
norm_of(const float *x, int n)
{
	double sums[8] = {0};
	double total = 0;

	/* Several sums, so that an addition need not wait for the one before. */
	for (; n >= 8; n -= 8, x += 8)
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++)
			sums[i] += (double) x[i] * x[i];
	for (; n > 0; n--, x++)
		total += (double) x[0] * x[0];
	for (int i = 0; i < 4; i++)
		total += sums[i] + sums[i + 4];
	return sqrt(total);
}

/* "result" may be "x" itself.  A zero vector stays zero. */
static void
normalize(const float *x, float *result, int n)
{
	double norm = norm_of(x, n);

	if (norm == 0)
	{
		memset(result, 0, n * sizeof(float));
		return;
	}
	for (int i = 0; i < n; i++)
		result[i] = (float) (x[i] / norm);
}

PG_FUNCTION_INFO_V1(ann_vector_norm);
Datum
ann_vector_norm(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnVector *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));

	PG_RETURN_FLOAT8(norm_of(v->x, v->dim));
}

PG_FUNCTION_INFO_V1(ann_halfvec_l2_norm);
Datum
ann_halfvec_l2_norm(PG_FUNCTION_ARGS)
{
	AnnVector *wide = ann_halfvec_widen(PG_GETARG_DATUM(0));

	PG_RETURN_FLOAT8(norm_of(wide->x, wide->dim));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_l2_norm);
Datum
ann_sparsevec_l2_norm(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnSparsevec *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));

	PG_RETURN_FLOAT8(norm_of(ann_sparsevec_values(v), v->nnz));
}

PG_FUNCTION_INFO_V1(ann_vector_l2_normalize);
Datum
ann_vector_l2_normalize(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnVector *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	AnnVector *result = ann_vector_new(v->dim);

	normalize(v->x, result->x, v->dim);
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_halfvec_l2_normalize);
Datum
ann_halfvec_l2_normalize(PG_FUNCTION_ARGS)
{
	AnnVector *wide = ann_halfvec_widen(PG_GETARG_DATUM(0));

	normalize(wide->x, wide->x, wide->dim);
	PG_RETURN_POINTER(ann_halfvec_narrow(wide->x, wide->dim));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_l2_normalize);
Datum
ann_sparsevec_l2_normalize(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnSparsevec *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	float *values = palloc(v->nnz * sizeof(float));
	AnnSparsevec *result;

	/* Drop the values that round to zero, then turn positions among them back into indices. */
	normalize(ann_sparsevec_values(v), values, v->nnz);
	result = ann_sparsevec_from_floats(values, v->nnz);
	result->dim = v->dim;
	for (int i = 0; i < result->nnz; i++)
		result->indices[i] = v->indices[result->indices[i]];
	PG_RETURN_POINTER(result);
}
