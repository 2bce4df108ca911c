/*
 * compare.c
 *	  Ordering, as for real[]: by the first element that differs, then by length.
 */
#include "postgres.h"

#include "types/value.h"

typedef int (*Comparator)(const void *a, const void *b);

static inline int
compare_ints(int a, int b)
{
	return (a > b) - (a < b);
}

static int
compare_vectors(const void *left, const void *right)
{
	const AnnVector *a = left;
	const AnnVector *b = right;

	for (int i = 0; i < Min(a->dim, b->dim); i++)
	{
		if (a->x[i] != b->x[i])
			return a->x[i] < b->x[i] ? -1 : 1;
	}
	return compare_ints(a->dim, b->dim);
}

/* An integer that sorts as the half does, the same for both zeros. */
static inline int
half_rank(uint16 half)
{
	return (half & ANN_HALF_SIGN) ? -(half & ANN_HALF_MAGNITUDE) : half;
}

static int
compare_halfvecs(const void *left, const void *right)
{
	const AnnHalfvec *a = left;
	const AnnHalfvec *b = right;

	for (int i = 0; i < Min(a->dim, b->dim); i++)
	{
		if (a->x[i] != b->x[i] && half_rank(a->x[i]) != half_rank(b->x[i]))
			return compare_ints(half_rank(a->x[i]), half_rank(b->x[i]));
	}
	return compare_ints(a->dim, b->dim);
}

/* Orders as the dense forms would. */
static int
compare_sparsevecs(const void *left, const void *right)
{
	const AnnSparsevec *a = left;
	const AnnSparsevec *b = right;
	int shared_dims = Min(a->dim, b->dim);

	/* An entry without its like on the other side differs from a zero, so both keep in step. */
	for (int i = 0;; i++)
	{
		int a_index = i < a->nnz ? a->indices[i] : a->dim;
		int b_index = i < b->nnz ? b->indices[i] : b->dim;
		float a_value;
		float b_value;

		if (Min(a_index, b_index) >= shared_dims)
			return compare_ints(a->dim, b->dim);
		a_value = a_index <= b_index ? ann_sparsevec_values(a)[i] : 0;
		b_value = b_index <= a_index ? ann_sparsevec_values(b)[i] : 0;
		if (a_value != b_value)
			return a_value < b_value ? -1 : 1;
	}
}

static int
compare_args(FunctionCallInfo fcinfo, Comparator compare)
{
	AnnDatum a;
	AnnDatum b;
	int order =
		compare(ann_datum_open(&a, PG_GETARG_DATUM(0)), ann_datum_open(&b, PG_GETARG_DATUM(1)));

	/* Sorts and btrees call this many times in one memory context. */
	ann_datum_close(&a);
	ann_datum_close(&b);
	return order;
}

PG_FUNCTION_INFO_V1(ann_vector_cmp);
Datum
ann_vector_cmp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_args(fcinfo, compare_vectors));
}

PG_FUNCTION_INFO_V1(ann_vector_lt);
Datum
ann_vector_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_vectors) < 0);
}

PG_FUNCTION_INFO_V1(ann_vector_le);
Datum
ann_vector_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_vectors) <= 0);
}

PG_FUNCTION_INFO_V1(ann_vector_eq);
Datum
ann_vector_eq(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_vectors) == 0);
}

PG_FUNCTION_INFO_V1(ann_vector_ne);
Datum
ann_vector_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_vectors) != 0);
}

PG_FUNCTION_INFO_V1(ann_vector_ge);
Datum
ann_vector_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_vectors) >= 0);
}

PG_FUNCTION_INFO_V1(ann_vector_gt);
Datum
ann_vector_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_vectors) > 0);
}

PG_FUNCTION_INFO_V1(ann_halfvec_cmp);
Datum
ann_halfvec_cmp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_args(fcinfo, compare_halfvecs));
}

PG_FUNCTION_INFO_V1(ann_halfvec_lt);
Datum
ann_halfvec_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_halfvecs) < 0);
}

PG_FUNCTION_INFO_V1(ann_halfvec_le);
Datum
ann_halfvec_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_halfvecs) <= 0);
}

PG_FUNCTION_INFO_V1(ann_halfvec_eq);
Datum
ann_halfvec_eq(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_halfvecs) == 0);
}

PG_FUNCTION_INFO_V1(ann_halfvec_ne);
Datum
ann_halfvec_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_halfvecs) != 0);
}

PG_FUNCTION_INFO_V1(ann_halfvec_ge);
Datum
ann_halfvec_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_halfvecs) >= 0);
}

PG_FUNCTION_INFO_V1(ann_halfvec_gt);
Datum
ann_halfvec_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_halfvecs) > 0);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_cmp);
Datum
ann_sparsevec_cmp(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(compare_args(fcinfo, compare_sparsevecs));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_lt);
Datum
ann_sparsevec_lt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_sparsevecs) < 0);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_le);
Datum
ann_sparsevec_le(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_sparsevecs) <= 0);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_eq);
Datum
ann_sparsevec_eq(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_sparsevecs) == 0);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_ne);
Datum
ann_sparsevec_ne(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_sparsevecs) != 0);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_ge);
Datum
ann_sparsevec_ge(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_sparsevecs) >= 0);
}

PG_FUNCTION_INFO_V1(ann_sparsevec_gt);
Datum
ann_sparsevec_gt(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(compare_args(fcinfo, compare_sparsevecs) > 0);
}
