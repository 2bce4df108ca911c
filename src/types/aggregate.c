/*
 * aggregate.c
 *	  avg() of vectors and halfvecs.
 *
 * The state is a float8[] of the row count and then one sum for each
 * dimension.  It starts as {0}, and takes its length from the first row.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/float.h"

#include "types/value.h"

typedef struct AvgState
{
	ArrayType *array;
	int dim;
	float8 *count;
	float8 *sums;
} AvgState;

/* These functions can be called from SQL, so the array may be anything. */
static AvgState
open_state(ArrayType *array)
{
	float8 *fields;

	if (ARR_NDIM(array) != 1 || ARR_DIMS(array)[0] < 1 || ARR_HASNULL(array) ||
		ARR_ELEMTYPE(array) != FLOAT8OID)
		ereport(ERROR,
				(errcode(ERRCODE_INTERNAL_ERROR),
				 errmsg("aggregate state must be a one-dimensional array of a count and sums")));
	fields = (float8 *) ARR_DATA_PTR(array);
	return (AvgState){array, ARR_DIMS(array)[0] - 1, fields, fields + 1};
}

static AvgState
new_state(int dim)
{
	return open_state(ann_array_new(FLOAT8OID, sizeof(float8), 1 + dim));
}

static void
check_overflow(const AvgState *state)
{
	for (int i = 0; i < state->dim; i++)
	{
		if (isinf(state->sums[i]))
			float_overflow_error();
	}
}

static Datum
accumulate(FunctionCallInfo fcinfo, const AnnVector *v)
{
	AvgState state = open_state(PG_GETARG_ARRAYTYPE_P(0));
	AvgState next;

	if (state.dim == 0)
	{
		next = new_state(v->dim);
		for (int i = 0; i < next.dim; i++)
			next.sums[i] = v->x[i];
	}
	else
	{
		/* An aggregate's state is ours to change, and no number of floats can overflow it. */
		bool in_aggregate = AggCheckCallContext(fcinfo, NULL) != 0;

		ann_check_same_dims(state.dim, v->dim);
		next = in_aggregate ? state : new_state(state.dim);
		for (int i = 0; i < next.dim; i++)
			next.sums[i] = state.sums[i] + v->x[i];
		if (!in_aggregate)
			check_overflow(&next);
	}
	*next.count = *state.count + 1;
	PG_RETURN_ARRAYTYPE_P(next.array);
}

PG_FUNCTION_INFO_V1(ann_vector_accum);
Datum
ann_vector_accum(PG_FUNCTION_ARGS)
{
	AnnDatum holder;

	return accumulate(fcinfo, ann_datum_open(&holder, PG_GETARG_DATUM(1)));
}

PG_FUNCTION_INFO_V1(ann_halfvec_accum);
Datum
ann_halfvec_accum(PG_FUNCTION_ARGS)
{
	return accumulate(fcinfo, ann_halfvec_widen(PG_GETARG_DATUM(1)));
}

/* Serves both vector_combine() and halfvec_combine(). */
PG_FUNCTION_INFO_V1(ann_avg_combine);
Datum
ann_avg_combine(PG_FUNCTION_ARGS)
{
	AvgState a = open_state(PG_GETARG_ARRAYTYPE_P(0));
	AvgState b = open_state(PG_GETARG_ARRAYTYPE_P(1));
	AvgState result;

	if (*a.count == 0)
		PG_RETURN_ARRAYTYPE_P(b.array);
	if (*b.count == 0)
		PG_RETURN_ARRAYTYPE_P(a.array);

	ann_check_same_dims(a.dim, b.dim);
	result = new_state(a.dim);
	*result.count = *a.count + *b.count;
	for (int i = 0; i < result.dim; i++)
		result.sums[i] = a.sums[i] + b.sums[i];
	check_overflow(&result);
	PG_RETURN_ARRAYTYPE_P(result.array);
}

/* NULL if there were no rows. */
static AnnVector *
average(ArrayType *array, const AnnTypeLimits *type)
{
	AvgState state = open_state(array);
	AnnVector *result;

	if (*state.count == 0)
		return NULL;
	ann_check_dims(type, state.dim, -1);
	result = ann_vector_new(state.dim);
	for (int i = 0; i < state.dim; i++)
		result->x[i] = (float) (state.sums[i] / *state.count);
	ann_check_elements(type, result->x, state.dim);
	return result;
}

PG_FUNCTION_INFO_V1(ann_vector_avg);
Datum
ann_vector_avg(PG_FUNCTION_ARGS)
{
	AnnVector *result = average(PG_GETARG_ARRAYTYPE_P(0), &ann_vector_limits);

	if (result == NULL)
		PG_RETURN_NULL();
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_halfvec_avg);
Datum
ann_halfvec_avg(PG_FUNCTION_ARGS)
{
	AnnVector *wide = average(PG_GETARG_ARRAYTYPE_P(0), &ann_halfvec_limits);

	if (wide == NULL)
		PG_RETURN_NULL();
	PG_RETURN_POINTER(ann_halfvec_narrow(wide->x, wide->dim));
}
