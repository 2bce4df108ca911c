/*
 * bit.c
 *	  Distances between values of the built-in bit type.
 */
#include "postgres.h"

#include "utils/varbit.h"

#include "simd/simd.h"
#include "types/vector.h"

typedef double (*BitDistance)(const uint8 *a, const uint8 *b, int bytes);

double
ann_bit_hamming_distance(const uint8 *a, const uint8 *b, int bytes)
{
	return (double) ann_kernels.hamming(a, b, bytes);
}

double
ann_bit_jaccard_distance(const uint8 *a, const uint8 *b, int bytes)
{
	AnnJaccardCounts counts = ann_kernels.jaccard_counts(a, b, bytes);

	/* This covers two strings with no bit set, which would be 0 / 0. */
	if (counts.both == 0)
		return 1;
	return 1 - (double) counts.both / (double) counts.either;
}

static inline double
bit_args_distance(FunctionCallInfo fcinfo, BitDistance distance)
{
	AnnDatum holders[2];
	const VarBit *a = ann_datum_open(&holders[0], PG_GETARG_DATUM(0));
	const VarBit *b = ann_datum_open(&holders[1], PG_GETARG_DATUM(1));

	if (VARBITLEN(a) != VARBITLEN(b))
		ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
						errmsg("different bit lengths %d and %d", VARBITLEN(a), VARBITLEN(b))));
	return distance(VARBITS(a), VARBITS(b), (int) VARBITBYTES(a));
}

PG_FUNCTION_INFO_V1(ann_hamming_distance);
Datum
ann_hamming_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(bit_args_distance(fcinfo, ann_bit_hamming_distance));
}

PG_FUNCTION_INFO_V1(ann_jaccard_distance);
Datum
ann_jaccard_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(bit_args_distance(fcinfo, ann_bit_jaccard_distance));
}
