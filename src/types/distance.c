/*
 * distance.c
 *	  Distances between vectors, halfvecs and sparsevecs.
 *
 * Sums are float32, so overflow gives infinity rather than an error.  Roots
 * and the cosine's division are float64.
 */
#include "postgres.h"

#include <math.h>

#include "simd/simd.h"
#include "types/sparse_sums.h"
#include "types/vector.h"

/* Rounding can take a cosine just out of range.  NaN passes through. */
static inline double
clamp_cosine(double cosine)
{
	if (cosine > 1)
		return 1;
	return cosine < -1 ? -1 : cosine;
}

static inline double
cosine_distance(AnnCosineSums sums)
{
	return 1 - clamp_cosine(sums.dot / sqrt((double) sums.square_a * sums.square_b));
}

static inline double
spherical_distance(double dot)
{
	return acos(clamp_cosine(dot)) / M_PI;
}

double
ann_vector_distance(AnnMetric metric, const AnnVector *a, const AnnVector *b)
{
	ann_check_same_dims(a->dim, b->dim);
	switch (metric)
	{
		case ANN_METRIC_L2:
			return sqrt((double) ann_kernels.l2_squared(a->x, b->x, a->dim));
		case ANN_METRIC_IP:
			return -ann_kernels.dot(a->x, b->x, a->dim);
		case ANN_METRIC_COSINE:
			return cosine_distance(ann_kernels.cosine(a->x, b->x, a->dim));
		case ANN_METRIC_L1:
			return ann_kernels.l1(a->x, b->x, a->dim);
		default:
			elog(ERROR, "unrecognized metric: %d", (int) metric);
	}
}

double
ann_halfvec_distance(AnnMetric metric, const AnnHalfvec *a, const AnnHalfvec *b)
{
	ann_check_same_dims(a->dim, b->dim);
	switch (metric)
	{
		case ANN_METRIC_L2:
			return sqrt((double) ann_kernels.half_l2_squared(a->x, b->x, a->dim));
		case ANN_METRIC_IP:
			return -ann_kernels.half_dot(a->x, b->x, a->dim);
		case ANN_METRIC_COSINE:
			return cosine_distance(ann_kernels.half_cosine(a->x, b->x, a->dim));
		case ANN_METRIC_L1:
			return ann_kernels.half_l1(a->x, b->x, a->dim);
		default:
			elog(ERROR, "unrecognized metric: %d", (int) metric);
	}
}

double
ann_sparsevec_distance(AnnMetric metric, const AnnSparsevec *a, const AnnSparsevec *b)
{
	ann_check_same_dims(a->dim, b->dim);
	switch (metric)
	{
		case ANN_METRIC_L2:
			return sqrt((double) ann_sparse_l2_squared(a, b));
		case ANN_METRIC_IP:
			return -ann_sparse_dot(a, b);
		case ANN_METRIC_COSINE:
			return cosine_distance(ann_sparse_cosine(a, b));
		case ANN_METRIC_L1:
			return ann_sparse_l1(a, b);
		default:
			elog(ERROR, "unrecognized metric: %d", (int) metric);
	}
}

static double
vector_args_distance(FunctionCallInfo fcinfo, AnnMetric metric)
{
	AnnDatum holders[2];
	const AnnVector *a = ann_datum_open(&holders[0], PG_GETARG_DATUM(0));
	const AnnVector *b = ann_datum_open(&holders[1], PG_GETARG_DATUM(1));

	return ann_vector_distance(metric, a, b);
}

static double
halfvec_args_distance(FunctionCallInfo fcinfo, AnnMetric metric)
{
	AnnDatum holders[2];
	const AnnHalfvec *a = ann_datum_open(&holders[0], PG_GETARG_DATUM(0));
	const AnnHalfvec *b = ann_datum_open(&holders[1], PG_GETARG_DATUM(1));

	return ann_halfvec_distance(metric, a, b);
}

static double
sparsevec_args_distance(FunctionCallInfo fcinfo, AnnMetric metric)
{
	AnnDatum holders[2];
	const AnnSparsevec *a = ann_datum_open(&holders[0], PG_GETARG_DATUM(0));
	const AnnSparsevec *b = ann_datum_open(&holders[1], PG_GETARG_DATUM(1));

	return ann_sparsevec_distance(metric, a, b);
}

/* Squaring a float's float64 root misses the float by far less than it takes to round back. */
static inline double
undo_root(double distance)
{
	return (float) (distance * distance);
}

PG_FUNCTION_INFO_V1(ann_vector_l2_distance);
Datum
ann_vector_l2_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(vector_args_distance(fcinfo, ANN_METRIC_L2));
}

PG_FUNCTION_INFO_V1(ann_vector_l2_squared_distance);
Datum
ann_vector_l2_squared_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(undo_root(vector_args_distance(fcinfo, ANN_METRIC_L2)));
}

PG_FUNCTION_INFO_V1(ann_vector_inner_product);
Datum
ann_vector_inner_product(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(-vector_args_distance(fcinfo, ANN_METRIC_IP));
}

PG_FUNCTION_INFO_V1(ann_vector_negative_inner_product);
Datum
ann_vector_negative_inner_product(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(vector_args_distance(fcinfo, ANN_METRIC_IP));
}

PG_FUNCTION_INFO_V1(ann_vector_cosine_distance);
Datum
ann_vector_cosine_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(vector_args_distance(fcinfo, ANN_METRIC_COSINE));
}

PG_FUNCTION_INFO_V1(ann_vector_l1_distance);
Datum
ann_vector_l1_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(vector_args_distance(fcinfo, ANN_METRIC_L1));
}

PG_FUNCTION_INFO_V1(ann_vector_spherical_distance);
Datum
ann_vector_spherical_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(spherical_distance(-vector_args_distance(fcinfo, ANN_METRIC_IP)));
}

PG_FUNCTION_INFO_V1(ann_halfvec_l2_distance);
Datum
ann_halfvec_l2_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(halfvec_args_distance(fcinfo, ANN_METRIC_L2));
}

PG_FUNCTION_INFO_V1(ann_halfvec_l2_squared_distance);
Datum
ann_halfvec_l2_squared_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(undo_root(halfvec_args_distance(fcinfo, ANN_METRIC_L2)));
}

PG_FUNCTION_INFO_V1(ann_halfvec_inner_product);
Datum
ann_halfvec_inner_product(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(-halfvec_args_distance(fcinfo, ANN_METRIC_IP));
}

PG_FUNCTION_INFO_V1(ann_halfvec_negative_inner_product);
Datum
ann_halfvec_negative_inner_product(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(halfvec_args_distance(fcinfo, ANN_METRIC_IP));
}

PG_FUNCTION_INFO_V1(ann_halfvec_cosine_distance);
Datum
ann_halfvec_cosine_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(halfvec_args_distance(fcinfo, ANN_METRIC_COSINE));
}

PG_FUNCTION_INFO_V1(ann_halfvec_l1_distance);
Datum
ann_halfvec_l1_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(halfvec_args_distance(fcinfo, ANN_METRIC_L1));
}

PG_FUNCTION_INFO_V1(ann_halfvec_spherical_distance);
Datum
ann_halfvec_spherical_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(spherical_distance(-halfvec_args_distance(fcinfo, ANN_METRIC_IP)));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_l2_distance);
Datum
ann_sparsevec_l2_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(sparsevec_args_distance(fcinfo, ANN_METRIC_L2));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_l2_squared_distance);
Datum
ann_sparsevec_l2_squared_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(undo_root(sparsevec_args_distance(fcinfo, ANN_METRIC_L2)));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_inner_product);
Datum
ann_sparsevec_inner_product(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(-sparsevec_args_distance(fcinfo, ANN_METRIC_IP));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_negative_inner_product);
Datum
ann_sparsevec_negative_inner_product(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(sparsevec_args_distance(fcinfo, ANN_METRIC_IP));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_cosine_distance);
Datum
ann_sparsevec_cosine_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(sparsevec_args_distance(fcinfo, ANN_METRIC_COSINE));
}

PG_FUNCTION_INFO_V1(ann_sparsevec_l1_distance);
Datum
ann_sparsevec_l1_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(sparsevec_args_distance(fcinfo, ANN_METRIC_L1));
}
