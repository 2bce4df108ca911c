/*
 * reshape.c
 *	  Measuring, joining and slicing dense vectors, and reducing them to signs.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "utils/varbit.h"

#include "types/value.h"

/* A value's size gives its dimension, and is known without fetching it from TOAST. */
static int32
dims_from_size(Datum datum, Size element_size)
{
	return (int32) ((toast_raw_datum_size(datum) - ANN_DENSE_HEADER) / element_size);
}

PG_FUNCTION_INFO_V1(ann_vector_dims);
Datum
ann_vector_dims(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(dims_from_size(PG_GETARG_DATUM(0), sizeof(float)));
}

PG_FUNCTION_INFO_V1(ann_halfvec_dims);
Datum
ann_halfvec_dims(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(dims_from_size(PG_GETARG_DATUM(0), sizeof(uint16)));
}

static Datum
concatenate(FunctionCallInfo fcinfo, const AnnTypeLimits *type, Size element_size)
{
	AnnDatum holders[2];
	const AnnVector *a = ann_datum_open(&holders[0], PG_GETARG_DATUM(0));
	const AnnVector *b = ann_datum_open(&holders[1], PG_GETARG_DATUM(1));
	AnnVector *result;

	ann_check_dims(type, a->dim + b->dim, -1);
	result = ann_dense_new(a->dim + b->dim, element_size);
	memcpy(result->x, a->x, a->dim * element_size);
	memcpy((char *) result->x + a->dim * element_size, b->x, b->dim * element_size);
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_vector_concat);
Datum
ann_vector_concat(PG_FUNCTION_ARGS)
{
	return concatenate(fcinfo, &ann_vector_limits, sizeof(float));
}

PG_FUNCTION_INFO_V1(ann_halfvec_concat);
Datum
ann_halfvec_concat(PG_FUNCTION_ARGS)
{
	return concatenate(fcinfo, &ann_halfvec_limits, sizeof(uint16));
}

/* As in substring(), positions outside the vector use up the count but give nothing. */
static Datum
slice(FunctionCallInfo fcinfo, const AnnTypeLimits *type, Size element_size)
{
	AnnDatum holder;
	const AnnVector *v = ann_datum_open(&holder, PG_GETARG_DATUM(0));
	int64 start = (int64) PG_GETARG_INT32(1) - 1;
	int64 end = Min(start + PG_GETARG_INT32(2), v->dim);
	int64 first = Max(start, 0);
	int dim = (int) Max(end - first, 0);
	AnnVector *result;

	ann_check_dims(type, dim, -1);
	result = ann_dense_new(dim, element_size);
	memcpy(result->x, (const char *) v->x + first * element_size, dim * element_size);
	PG_RETURN_POINTER(result);
}

PG_FUNCTION_INFO_V1(ann_vector_subvector);
Datum
ann_vector_subvector(PG_FUNCTION_ARGS)
{
	return slice(fcinfo, &ann_vector_limits, sizeof(float));
}

PG_FUNCTION_INFO_V1(ann_halfvec_subvector);
Datum
ann_halfvec_subvector(PG_FUNCTION_ARGS)
{
	return slice(fcinfo, &ann_halfvec_limits, sizeof(uint16));
}

/* One bit for each of up to eight elements, the first leftmost, set if it is positive. */
static inline uint8
positive_bits(const float *x, int n)
{
	static const int weights[BITS_PER_BYTE] = {128, 64, 32, 16, 8, 4, 2, 1};
	int byte = 0;

	for (int i = 0; i < n; i++)
		byte |= weights[i] & -(x[i] > 0);
	return (uint8) byte;
}

static VarBit *
binary_quantize(const AnnVector *v)
{
	Size size = VARBITTOTALLEN(v->dim);
	VarBit *result = palloc(size);
	uint8 *out = VARBITS(result);
	int i = 0;

	SET_VARSIZE(result, size);
	VARBITLEN(result) = v->dim;
	for (; i + BITS_PER_BYTE <= v->dim; i += BITS_PER_BYTE)
		*out++ = positive_bits(v->x + i, BITS_PER_BYTE);
	if (i < v->dim)
		*out = positive_bits(v->x + i, v->dim - i);
	return result;
}

PG_FUNCTION_INFO_V1(ann_vector_binary_quantize);
Datum
ann_vector_binary_quantize(PG_FUNCTION_ARGS)
{
	AnnDatum holder;

	PG_RETURN_VARBIT_P(binary_quantize(ann_datum_open(&holder, PG_GETARG_DATUM(0))));
}

PG_FUNCTION_INFO_V1(ann_halfvec_binary_quantize);
Datum
ann_halfvec_binary_quantize(PG_FUNCTION_ARGS)
{
	PG_RETURN_VARBIT_P(binary_quantize(ann_halfvec_widen(PG_GETARG_DATUM(0))));
}
