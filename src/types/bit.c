/*
 * bit.c
 *	  Distances between values of the built-in bit type.
 */
#include "postgres.h"

#include "quant/bits.h"
#include "types/vector.h"

double
ann_bit_distance(AnnMetric metric, const VarBit *a, const VarBit *b)
{
	int bytes = (int) VARBITBYTES(a);

	if (VARBITLEN(a) != VARBITLEN(b))
		ereport(ERROR, (errcode(ERRCODE_DATA_EXCEPTION),
						errmsg("different bit lengths %d and %d", VARBITLEN(a), VARBITLEN(b))));
	if (metric == ANN_METRIC_HAMMING)
		return (double) ann_kernels.hamming(VARBITS(a), VARBITS(b), bytes);
	return ann_jaccard_of(ann_kernels.jaccard_counts(VARBITS(a), VARBITS(b), bytes));
}

static inline double
bit_args_distance(FunctionCallInfo fcinfo, AnnMetric metric)
{
	AnnDatum holders[2];
	const VarBit *a = ann_datum_open(&holders[0], PG_GETARG_DATUM(0));
	const VarBit *b = ann_datum_open(&holders[1], PG_GETARG_DATUM(1));

	return ann_bit_distance(metric, a, b);
}

PG_FUNCTION_INFO_V1(ann_hamming_distance);
Datum
ann_hamming_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(bit_args_distance(fcinfo, ANN_METRIC_HAMMING));
}

PG_FUNCTION_INFO_V1(ann_jaccard_distance);
Datum
ann_jaccard_distance(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(bit_args_distance(fcinfo, ANN_METRIC_JACCARD));
}
