/*
 * input.c
 *	  The types that an index can order by, and how their values become points.
 */
#include "postgres.h"

#include "access/genam.h"
#include "index/input.h"
#include "simd/simd.h"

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

static const AnnInputMethods vector_input = {
	.type = ANN_INPUT_VECTOR,
	.name = "vector",
	.element_bits = 32,
	.dims = dense_dims,
	.to_floats = vector_to_floats,
	.distance = vector_distance,
};

static const AnnInputMethods halfvec_input = {
	.type = ANN_INPUT_HALFVEC,
	.name = "halfvec",
	.element_bits = 16,
	.dims = dense_dims,
	.to_floats = halfvec_to_floats,
	.distance = halfvec_distance,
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
};

/* Functions are known by address, since their OIDs and schema differ between databases. */
static AnnDistance
distance_at(PGFunction function)
{
	for (int i = 0; i < lengthof(distances); i++)
		if (distances[i].function == function)
			return distances[i].distance;
	return (AnnDistance){NULL};
}

AnnDistance
ann_function_distance(Oid function)
{
	FmgrInfo info = {NULL};

	if (OidIsValid(function))
		fmgr_info(function, &info);
	return distance_at(info.fn_addr);
}

AnnDistance
ann_index_distance(Relation index)
{
	if (!OidIsValid(index_getprocid(index, 1, ANN_DISTANCE_PROC)))
		return (AnnDistance){NULL};
	return distance_at(index_getprocinfo(index, 1, ANN_DISTANCE_PROC)->fn_addr);
}
