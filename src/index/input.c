/*
 * input.c
 *	  The types that an index can order by, and how their values become points.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "index/input.h"
#include "quant/bits.h"
#include "quant/sparse.h"
#include "simd/simd.h"
#include "utils/syscache.h"
#include "utils/varbit.h"

/* vector and halfvec have the same header. */
static int
dense_dims(const AnnValue *value)
{
	return ((const AnnVector *) value)->dim;
}

static void
vector_to_floats(const AnnCodec *codec, const AnnValue *value, float *floats)
{
	memcpy(floats, ((const AnnVector *) value)->x, codec->dims * sizeof(float));
}

static double
vector_distance(AnnMetric metric, const AnnValue *a, const AnnValue *b)
{
	return ann_vector_distance(metric, (const AnnVector *) a, (const AnnVector *) b);
}

static void
halfvec_to_floats(const AnnCodec *codec, const AnnValue *value, float *floats)
{
	ann_kernels.half_to_float(((const AnnHalfvec *) value)->x, floats, codec->dims);
}

static double
halfvec_distance(AnnMetric metric, const AnnValue *a, const AnnValue *b)
{
	return ann_halfvec_distance(metric, (const AnnHalfvec *) a, (const AnnHalfvec *) b);
}

static int
bit_dims(const AnnValue *value)
{
	return VARBITLEN((const VarBit *) value);
}

static void
bit_to_floats(const AnnCodec *codec, const AnnValue *value, float *floats)
{
	ann_bits_to_floats(VARBITS((const VarBit *) value), codec->dims, floats);
}

static int
sparsevec_dims(const AnnValue *value)
{
	return ((const AnnSparsevec *) value)->dim;
}

static void
sparsevec_to_floats(const AnnCodec *codec, const AnnValue *value, float *floats)
{
	const AnnSparsevec *sparse = (const AnnSparsevec *) value;
	const float *values = ann_sparsevec_values(sparse);

	if (codec->quantizer == ANN_QUANTIZER_SPARSE)
	{
		ann_sparse_to_floats(codec->metric, sparse->indices, values, sparse->nnz, floats);
		return;
	}

	/* The modulus keeps a damaged index inside the point. */
	memset(floats, 0, codec->dims * sizeof(float));
	for (int i = 0; i < sparse->nnz; i++)
		floats[(uint32) sparse->indices[i] % codec->dims] = values[i];
}

static double
sparsevec_distance(AnnMetric metric, const AnnValue *a, const AnnValue *b)
{
	return ann_sparsevec_distance(metric, (const AnnSparsevec *) a, (const AnnSparsevec *) b);
}

static const AnnInputMethods vector_input = {
	.type = ANN_INPUT_VECTOR,
	.name = "vector",
	.element_bits = 32,
	.most_plain_dims = ANN_MAX_DIMS,
	.dims = dense_dims,
	.to_floats = vector_to_floats,
	.distance = vector_distance,
};

static const AnnInputMethods halfvec_input = {
	.type = ANN_INPUT_HALFVEC,
	.name = "halfvec",
	.element_bits = 16,
	.most_plain_dims = ANN_MAX_DIMS,
	.dims = dense_dims,
	.to_floats = halfvec_to_floats,
	.distance = halfvec_distance,
};

static const AnnInputMethods bit_input = {
	.type = ANN_INPUT_BIT,
	.name = "bit",
	.element_bits = 1,
	.own_quantizer = ANN_QUANTIZER_BITS,
	.dims = bit_dims,
	.to_floats = bit_to_floats,
	.distance = ann_bit_distance,
};

/* In few dimensions, a dense code is smaller than a sparse one and leaves nothing out. */
static const AnnInputMethods sparsevec_input = {
	.type = ANN_INPUT_SPARSEVEC,
	.name = "sparsevec",
	.own_quantizer = ANN_QUANTIZER_SPARSE,
	.most_plain_dims = 256,
	.dims = sparsevec_dims,
	.to_floats = sparsevec_to_floats,
	.distance = sparsevec_distance,
};

static const struct
{
	PGFunction function;
	AnnDistance distance;
} distances[] = {
	{ann_vector_l2_distance, {&vector_input, ANN_METRIC_L2}},
	{ann_vector_negative_inner_product, {&vector_input, ANN_METRIC_IP}},
	{ann_vector_cosine_distance, {&vector_input, ANN_METRIC_COSINE}},
	{ann_vector_l1_distance, {&vector_input, ANN_METRIC_L1}},
	{ann_halfvec_l2_distance, {&halfvec_input, ANN_METRIC_L2}},
	{ann_halfvec_negative_inner_product, {&halfvec_input, ANN_METRIC_IP}},
	{ann_halfvec_cosine_distance, {&halfvec_input, ANN_METRIC_COSINE}},
	{ann_halfvec_l1_distance, {&halfvec_input, ANN_METRIC_L1}},
	{ann_hamming_distance, {&bit_input, ANN_METRIC_HAMMING}},
	{ann_jaccard_distance, {&bit_input, ANN_METRIC_JACCARD}},
	{ann_sparsevec_l2_distance, {&sparsevec_input, ANN_METRIC_L2}},
	{ann_sparsevec_negative_inner_product, {&sparsevec_input, ANN_METRIC_IP}},
	{ann_sparsevec_cosine_distance, {&sparsevec_input, ANN_METRIC_COSINE}},
	{ann_sparsevec_l1_distance, {&sparsevec_input, ANN_METRIC_L1}},
};

/* Functions are known by address, since their OIDs and schema differ between databases. */
static AnnDistance
distance_at(PGFunction function)
{
	for (int i = 0; i < lengthof(distances); i++)
		if (distances[i].function == function)
			return distances[i].distance;
	return (AnnDistance){0};
}

AnnDistance
ann_function_distance(Oid function)
{
	FmgrInfo info = {0};

	if (OidIsValid(function))
		fmgr_info(function, &info);
	return distance_at(info.fn_addr);
}

AnnDistance
ann_index_distance(Relation index)
{
	if (!OidIsValid(index_getprocid(index, 1, ANN_DISTANCE_PROC)))
		return (AnnDistance){0};
	return distance_at(index_getprocinfo(index, 1, ANN_DISTANCE_PROC)->fn_addr);
}

const AnnInputMethods *
ann_type_input(Oid type)
{
	HeapTuple tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	const AnnInputMethods *input = NULL;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	for (int i = 0; i < lengthof(distances) && input == NULL; i++)
		if (strcmp(NameStr(((Form_pg_type) GETSTRUCT(tuple))->typname),
				   distances[i].distance.input->name) == 0)
			input = distances[i].distance.input;
	ReleaseSysCache(tuple);
	return input;
}
