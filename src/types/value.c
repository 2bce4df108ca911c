/*
 * value.c
 *	  Making, checking and converting values.
 */
#include "postgres.h"

#include "simd/simd.h"
#include "types/value.h"

/* Of a dense vector that is made sparse, so many elements are skipped or copied at once. */
#define SPAN 32

StaticAssertDecl(offsetof(AnnHalfvec, x) == ANN_DENSE_HEADER, "dense headers must match");

void *
ann_dense_new(int dim, Size element_size)
{
	Size size = ANN_DENSE_HEADER + dim * element_size;
	AnnVector *result = palloc(size);

	Assert(dim >= 1 && dim <= ANN_MAX_DIMS);
	SET_VARSIZE(result, size);
	result->dim = dim;
	result->unused = 0;
	return result;
}

AnnVector *
ann_vector_new(int dim)
{
	return ann_dense_new(dim, sizeof(float));
}

AnnHalfvec *
ann_halfvec_new(int dim)
{
	return ann_dense_new(dim, sizeof(uint16));
}

AnnSparsevec *
ann_sparsevec_new(int dim, int nnz)
{
	Size size = offsetof(AnnSparsevec, indices) + nnz * (sizeof(int32) + sizeof(float));
	AnnSparsevec *result = palloc(size);

	Assert(nnz >= 0 && nnz <= ANN_SPARSE_MAX_ENTRIES);
	SET_VARSIZE(result, size);
	result->dim = dim;
	result->nnz = nnz;
	result->unused = 0;
	return result;
}

AnnVector *
ann_vector_from_floats(const float *x, int dim)
{
	AnnVector *result = ann_vector_new(dim);

	memcpy(result->x, x, dim * sizeof(float));
	return result;
}

/* Raises an error if an element does not fit in a half. */
AnnHalfvec *
ann_halfvec_narrow(const float *x, int dim)
{
	AnnHalfvec *result = ann_halfvec_new(dim);

	ann_check_elements(&ann_halfvec_limits, x, dim);
	ann_kernels.float_to_half(x, result->x, dim);
	return result;
}

AnnVector *
ann_halfvec_widen(Datum halfvec)
{
	AnnDatum holder;
	const AnnHalfvec *source = ann_datum_open(&holder, halfvec);
	AnnVector *result = ann_vector_new(source->dim);

	ann_kernels.half_to_float(source->x, result->x, source->dim);
	ann_datum_close(&holder);
	return result;
}

static inline int
count_nonzero(const float *x, int n)
{
	int count = 0;

	for (int i = 0; i < n; i++)
		count += x[i] != 0;
	return count;
}

/* List the elements from "first" to "end" that are not zero, and return their number. */
static inline int
list_nonzero(const float *restrict x, int first, int end, int32 *restrict indices,
			 float *restrict values)
{
	int count = count_nonzero(x + first, end - first);

	if (count == end - first)
		for (int i = 0; i < end - first; i++)
		{
			indices[i] = first + i;
			values[i] = x[first + i];
		}
	else
		/* A zero is written too, and then overwritten: that needs no branch. */
		for (int i = first, kept = 0; kept < count; i++)
		{
			indices[kept] = i;
			values[kept] = x[i];
			kept += x[i] != 0;
		}
	return count;
}

/* Drops the zeros, and raises an error if what is left does not fit. */
AnnSparsevec *
ann_sparsevec_from_floats(const float *x, int dim)
{
	int nnz = count_nonzero(x, dim);
	AnnSparsevec *result;
	float *values;

	if (nnz > ANN_SPARSE_MAX_ENTRIES)
	{
		AnnInput input = {.type = &ann_sparsevec_limits, .problem = ANN_PROBLEM_TOO_MANY_ENTRIES};

		ann_report_problem(&input, NULL);
	}

	result = ann_sparsevec_new(dim, nnz);
	values = ann_sparsevec_values(result);
	for (int first = 0, kept = 0; kept < nnz; first += SPAN)
		kept +=
			list_nonzero(x, first, Min(first + SPAN, dim), result->indices + kept, values + kept);
	ann_check_elements(&ann_sparsevec_limits, values, nnz);
	return result;
}

/* A one-dimensional array with no nulls, its elements left for the caller to fill in. */
ArrayType *
ann_array_new(Oid element_type, Size element_size, int n)
{
	Size size = ARR_OVERHEAD_NONULLS(1) + n * element_size;
	ArrayType *result = palloc(size);

	SET_VARSIZE(result, size);
	result->ndim = 1;
	result->dataoffset = 0;
	result->elemtype = element_type;
	ARR_DIMS(result)[0] = n;
	ARR_LBOUND(result)[0] = 1;
	return result;
}

void
ann_check_dims(const AnnTypeLimits *type, int dim, int32 typmod)
{
	AnnInput input = {.type = type, .typmod = typmod, .dim = dim};

	if (!ann_input_check_dims(&input))
		ann_report_problem(&input, NULL);
}

void
ann_check_elements(const AnnTypeLimits *type, const float *x, int n)
{
	AnnInput input = {.type = type};

	if (!ann_input_check_elements(&input, x, n))
		ann_report_problem(&input, NULL);
}

void
ann_check_same_dims(int a, int b)
{
	if (a != b)
		ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
						errmsg("different vector dimensions %d and %d", a, b)));
}
