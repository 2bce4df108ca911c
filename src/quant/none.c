/*
 * none.c
 *	  The quantizer that keeps a point's floats as they are.
 */
#include <string.h>

#include "quant/bound.h"
#include "simd/simd.h"

static int
query_size(const AnnCodec *codec)
{
	return codec->dims * (int) sizeof(float);
}

static int
code_size(const AnnCodec *codec)
{
	return (int) sizeof(AnnCodeHeader) + query_size(codec);
}

static void
encode(const AnnCodec *codec, const float *residual, AnnCodeHeader *code)
{
	memcpy(ann_code_payload(code), residual, codec->dims * sizeof(float));
	code->scale = 1;
	code->error = 0;
}

static void
decode(const AnnCodec *codec, const AnnCodeHeader *code, float *residual)
{
	memcpy(residual, ann_code_payload(code), codec->dims * sizeof(float));
}

static void
prepare(AnnProbe *probe, const float *query, const float *centre, AnnQueryFacts *facts)
{
	(void) centre;
	(void) facts;
	memcpy(ann_probe_query(probe), query, probe->dims * sizeof(float));
}

static AnnScore
score_one(const AnnProbe *probe, const AnnCodeHeader *code)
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
score(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	for (int i = 0; i < count; i++)
		scores[i] = score_one(probe, ann_code_at(probe, codes, i));
}

static void
distances(const AnnCodec *codec, const AnnCodeHeader *from, const AnnCodeHeader *const *to,
		  int count, float *out)
{
	bool is_l1 = codec->metric == ANN_METRIC_L1;

	for (int i = 0; i < count; i++)
		out[i] = (is_l1 ? ann_kernels.l1 : ann_kernels.l2_squared)(
			ann_code_payload(from), ann_code_payload(to[i]), codec->dims);
}

const AnnQuantizerMethods ann_quantizer_none = {
	.exact = true,
	.code_size = code_size,
	.query_size = query_size,
	.encode = encode,
	.decode = decode,
	.prepare = prepare,
	.score = score,
	.distances = distances,
};
