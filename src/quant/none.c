/*
 * none.c
 *	  The quantizer that keeps a point's floats as they are.
 */
#include <string.h>

#include "quant/bound.h"
#include "simd/simd.h"

static int
payload_size(int dims)
{
	return dims * (int) sizeof(float);
}

static int
query_size(AnnMetric metric, int dims)
{
	(void) metric;
	return payload_size(dims);
}

static void
encode(const AnnCodec *codec, const float *residual, AnnCodeHeader *code)
{
	memcpy(ann_code_payload(code), residual, payload_size(codec->dims));
	code->scale = 1;
	code->error = 0;
}

static void
decode(const AnnCodec *codec, const AnnCodeHeader *code, float *residual)
{
	memcpy(residual, ann_code_payload(code), payload_size(codec->dims));
}

static double
prepare(AnnProbe *probe, const float *query, double length)
{
	(void) length;
	memcpy(ann_probe_query(probe), query, payload_size(probe->dims));
	return 0;
}

static AnnScore
score(const AnnProbe *probe, const AnnCodeHeader *code)
{
	const float *query = ann_probe_query(probe);
	const float *point = ann_code_payload(code);
	float estimate;

	if (probe->form == ANN_KEY_SQUARED_L2)
		estimate = ann_kernels.l2_squared(query, point, probe->dims);
	else if (probe->form == ANN_KEY_L1)
		estimate = ann_kernels.l1(query, point, probe->dims);
	else
		estimate = -ann_kernels.dot(query, point, probe->dims);
	return ann_score_linear(&probe->bound, code, estimate);
}

static void
score_run(const AnnProbe *probe, const AnnCodeHeader *codes, int count, AnnScore *scores)
{
	for (int i = 0; i < count; i++)
		scores[i] = score(probe, ann_code_at(probe, codes, i));
}

static float
distance(const AnnCodec *codec, const AnnCodeHeader *a, const AnnCodeHeader *b)
{
	if (codec->metric == ANN_METRIC_L1)
		return ann_kernels.l1(ann_code_payload(a), ann_code_payload(b), codec->dims);
	return ann_kernels.l2_squared(ann_code_payload(a), ann_code_payload(b), codec->dims);
}

const AnnQuantizerMethods ann_quantizer_none = {
	.exact = true,
	.payload_size = payload_size,
	.query_size = query_size,
	.encode = encode,
	.decode = decode,
	.prepare = prepare,
	.score = score,
	.score_run = score_run,
	.distance = distance,
};
