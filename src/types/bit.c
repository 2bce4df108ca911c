/*
 * bit.c
 *	  Distances between values of the built-in bit type.
 */
#include "postgres.h"

#include "quant/bits.h"
#include "types/vector.h"
#include "utils/varbit.h"

/* Bits need no alignment, so a value with a one-byte header is read where it lies. */
static inline const uint8 *
bits_of(const struct varlena *value, int32 *length)
{
	const char *data = VARDATA_ANY(value);

	memcpy(length, data, VARBITHDRSZ);
	return (const uint8 *) data + VARBITHDRSZ;
}

double
ann_bit_distance(AnnMetric metric, const struct varlena *a, const struct varlena *b)
{
	int32 a_length;
	int32 b_length;
	const uint8 *a_bits = bits_of(a, &a_length);
	const uint8 *b_bits = bits_of(b, &b_length);
	int bytes = (a_length + BITS_PER_BYTE - 1) / BITS_PER_BYTE;

	if (a_length != b_length)
		ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
						errmsg("different bit lengths %d and %d", a_length, b_length)));
	if (metric == ANN_METRIC_HAMMING)
		return (double) ann_kernels.hamming(a_bits, b_bits, bytes);
	return ann_jaccard_of(ann_kernels.jaccard_counts(a_bits, b_bits, bytes));
}

PG_FUNCTION_INFO_V1(ann_hamming_distance);
Datum
ann_hamming_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(
		ann_bit_distance(ANN_METRIC_HAMMING, PG_GETARG_VARLENA_PP(0), PG_GETARG_VARLENA_PP(1)));
}

PG_FUNCTION_INFO_V1(ann_jaccard_distance);
Datum
ann_jaccard_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(
		ann_bit_distance(ANN_METRIC_JACCARD, PG_GETARG_VARLENA_PP(0), PG_GETARG_VARLENA_PP(1)));
}
