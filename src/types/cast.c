/*
 * cast.c
 *	  Casts among the vector types, and to and from arrays.
 *
 * Each takes the source, the target's type modifier, and whether the cast is
 * explicit.  That makes no difference: a vector is never cut or padded to fit.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/fmgrprotos.h"

#include "simd/simd.h"
#include "types/value.h"

static Datum
dense_with_typmod(FunctionCallInfo fcinfo, const AnnTypeLimits *type)
{
	AnnVector *v = (AnnVector *) PG_DETOAST_DATUM(PG_GETARG_DATUM(0));

	ann_check_dims(type, v->dim, PG_GETARG_INT32(1));
	PG_RETURN_POINTER(v);
}

PG_FUNCTION_INFO_V1(ann_vector_to_vector);
Datum
ann_vector_to_vector(PG_FUNCTION_ARGS)
{
	return dense_with_typmod(fcinfo, &ann_vector_limits);
}

PG_FUNCTION_INFO_V1(ann_halfvec_to_halfvec);
Datum
ann_halfvec_to_halfvec(PG_FUNCTION_ARGS)
{
	return dense_with_typmod(fcinfo, &ann_halfvec_limits);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_to_sparsevec);
Datum
ann_sparsevec_to_sparsevec(PG_FUNCTION_ARGS)
{
	AnnSparsevec *v = (AnnSparsevec *) PG_DETOAST_DATUM(PG_GETARG_DATUM(0));

	ann_check_dims(&ann_sparsevec_limits, v->dim, PG_GETARG_INT32(1));
	PG_RETURN_POINTER(v);
}

PG_FUNCTION_INFO_V1(ann_vector_to_halfvec);
Datum
ann_vector_to_halfvec(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnVector *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));

	ann_check_dims(&ann_halfvec_limits, v->dim, PG_GETARG_INT32(1));
	PG_RETURN_POINTER(ann_halfvec_narrow(v->x, v->dim));
}

PG_FUNCTION_INFO_V1(ann_halfvec_to_vector);
Datum
ann_halfvec_to_vector(PG_FUNCTION_ARGS)
{
	AnnVector *wide = ann_halfvec_widen(PG_GETARG_DATUM(0));

	ann_check_dims(&ann_vector_limits, wide->dim, PG_GETARG_INT32(1));
	PG_RETURN_POINTER(wide);
}

static AnnSparsevec *
dense_to_sparse(const AnnVector *v, int32 typmod)
{
	ann_check_dims(&ann_sparsevec_limits, v->dim, typmod);
	return ann_sparsevec_from_floats(v->x, v->dim);
}

PG_FUNCTION_INFO_V1(ann_vector_to_sparsevec);
Datum
ann_vector_to_sparsevec(PG_FUNCTION_ARGS)
{
	AnnDatum holder;

	PG_RETURN_POINTER(
		dense_to_sparse(ann_datum_open(&holder, PG_GETARG_DATUM(0)), PG_GETARG_INT32(1)));
}

PG_FUNCTION_INFO_V1(ann_halfvec_to_sparsevec);
Datum
ann_halfvec_to_sparsevec(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(dense_to_sparse(ann_halfvec_widen(PG_GETARG_DATUM(0)), PG_GETARG_INT32(1)));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_to_vector);
Datum
ann_sparsevec_to_vector(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnSparsevec *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	const float *values = ann_sparsevec_values(v);
	AnnVector *result;

	ann_check_dims(&ann_vector_limits, v->dim, PG_GETARG_INT32(1));
	result = ann_vector_new(v->dim);
	memset(result->x, 0, v->dim * sizeof(float));
#pragma GCC unroll 4
	for (int i = 0, count = v->nnz; i < count; i++)
		result->x[v->indices[i]] = values[i];
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_to_halfvec);
Datum
ann_sparsevec_to_halfvec(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnSparsevec *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	AnnHalfvec *result;

	ann_check_dims(&ann_halfvec_limits, v->dim, PG_GETARG_INT32(1));
	result = ann_halfvec_new(v->dim);
	memset(result->x, 0, v->dim * sizeof(uint16));
	if (v->nnz > 0)
	{
		AnnHalfvec *values = ann_halfvec_narrow(ann_sparsevec_values(v), v->nnz);

		for (int i = 0; i < v->nnz; i++)
			result->x[v->indices[i]] = values->x[i];
	}
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_vector_to_float4);
Datum
ann_vector_to_float4(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnVector *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	ArrayType *result = ann_array_new(FLOAT4OID, sizeof(float4), v->dim);

	memcpy(ARR_DATA_PTR(result), v->x, v->dim * sizeof(float4));
	PG_RETURN_ARRAYTYPE_P(result);
}

PG_FUNCTION_INFO_V1(ann_halfvec_to_float4);
Datum
ann_halfvec_to_float4(PG_FUNCTION_ARGS)
{
	AnnDatum holder;
	const AnnHalfvec *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	ArrayType *result = ann_array_new(FLOAT4OID, sizeof(float4), v->dim);

	ann_kernels.half_to_float(v->x, (float4 *) ARR_DATA_PTR(result), v->dim);
	PG_RETURN_ARRAYTYPE_P(result);
}

/* The dimension of the value that an array will become, if its shape allows that. */
static int
array_dims_for(const AnnTypeLimits *type, ArrayType *array, int32 typmod)
{
	int dim = ARR_NDIM(array) == 0 ? 0 : ARR_DIMS(array)[0];

	if (ARR_NDIM(array) > 1)
		ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
						errmsg("cannot cast a multidimensional array to type %s", type->name)));
	if (array_contains_nulls(array))
		ereport(ERROR, (errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
						errmsg("cannot cast an array that contains nulls to type %s", type->name)));
	ann_check_dims(type, dim, typmod);
	return dim;
}

static void
numerics_to_floats(ArrayType *array, float *x)
{
	Datum *elements;
	int n;

	deconstruct_array(array, NUMERICOID, -1, false, TYPALIGN_INT, &elements, NULL, &n);
	for (int i = 0; i < n; i++)
	{
		CHECK_FOR_INTERRUPTS();
		x[i] = DatumGetFloat4(DirectFunctionCall1(numeric_float4, elements[i]));
	}
	pfree(elements);
}

/* The n elements of an array without nulls, as floats that may not be finite. */
static const float *
array_as_floats(ArrayType *array, int n)
{
	const void *elements = ARR_DATA_PTR(array);
	float *x;

	if (ARR_ELEMTYPE(array) == FLOAT4OID)
		return elements;

	x = palloc(n * sizeof(float));
	switch (ARR_ELEMTYPE(array))
	{
		case INT4OID:
			for (int i = 0; i < n; i++)
				x[i] = (float) ((const int32 *) elements)[i];
			break;
		case FLOAT8OID:
			for (int i = 0; i < n; i++)
				x[i] = (float) ((const float8 *) elements)[i];
			break;
		case NUMERICOID:
			numerics_to_floats(array, x);
			break;
		default:
			elog(ERROR, "unexpected array element type: %u", ARR_ELEMTYPE(array));
	}
	return x;
}

PG_FUNCTION_INFO_V1(ann_array_to_vector);
Datum
ann_array_to_vector(PG_FUNCTION_ARGS)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
	int dim = array_dims_for(&ann_vector_limits, array, PG_GETARG_INT32(1));
	const float *x = array_as_floats(array, dim);

	ann_check_elements(&ann_vector_limits, x, dim);
	PG_RETURN_POINTER(ann_vector_from_floats(x, dim));
}

PG_FUNCTION_INFO_V1(ann_array_to_halfvec);
Datum
ann_array_to_halfvec(PG_FUNCTION_ARGS)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
	int dim = array_dims_for(&ann_halfvec_limits, array, PG_GETARG_INT32(1));

	PG_RETURN_POINTER(ann_halfvec_narrow(array_as_floats(array, dim), dim));
}

PG_FUNCTION_INFO_V1(ann_array_to_sparsevec);
Datum
ann_array_to_sparsevec(PG_FUNCTION_ARGS)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);
	int dim = array_dims_for(&ann_sparsevec_limits, array, PG_GETARG_INT32(1));

	PG_RETURN_POINTER(ann_sparsevec_from_floats(array_as_floats(array, dim), dim));
}
