/*
 * sq8.c
 *	  The quantizer that keeps one signed byte for each dimension.
 *
 * The residual's largest value becomes +-127.  Queries are int16s, whose own
 * error is negligible.
 *
 * L1 cannot be had from a dot product, so there the query stays in floats.
 */
#include <string.h>

#include "quant/bound.h"
#include "quant/scaled.h"
#include "simd/simd.h"

#define CODE_MAX 127

/* The most that query_dots lets a query add up to, less room for rounding. */
#define QUERY_SUM_MAX (0x1p24 - ANN_MAX_DIMS)

static int
payload_size(int dims)
{
	return (dims + 3) / 4 * 4;
}

static int
code_size(const AnnCodec *codec)
{
	return (int) sizeof(AnnCodeHeader) + payload_size(codec->dims);
}

static int
query_size(const AnnCodec *codec)
{
	return codec->dims * (int) (codec->metric == ANN_METRIC_L1 ? sizeof(float) : sizeof(int16_t));
}

static void
encode(const AnnCodec *codec, const float *residual, AnnCodeHeader *code)
{
	int8_t *integers = ann_code_payload(code);
	int dims = codec->dims;
	float largest = 0;

	memset(integers, 0, payload_size(dims));
	if (!ann_residual_vanishes(code))
	{
		largest = ann_kernels.max_abs(residual, NULL, dims);
		ann_kernels.round_to_int8(residual, NULL, CODE_MAX / largest, CODE_MAX, integers, dims);
	}
	if (codec->metric != ANN_METRIC_L1)
	{
		ann_scaled_fit(residual, integers, dims, code);
		return;
	}
	code->scale = largest / CODE_MAX;
	code->error = (float) ann_scaled_sum(ann_kernels.l1, residual, integers, code->scale, dims);
}

static void
decode(const AnnCodec *codec, const AnnCodeHeader *code, float *residual)
{
	ann_kernels.int8_to_float(ann_code_payload(code), code->scale, residual, codec->dims);
}

static void
prepare(AnnProbe *probe, const float *query, const float *centre, AnnQueryFacts *facts)
{
	int dims = probe->dims;

	(void) centre;
	if (probe->form == ANN_KEY_L1)
	{
		memcpy(ann_probe_query(probe), query, dims * sizeof(float));
		return;
	}

	/* The query's absolute values add up to at most sqrt(dims) * length. */
	probe->step = (float) fmax(ann_kernels.max_abs(query, NULL, dims) / (double) INT16_MAX,
							   sqrt(dims) * facts->length / QUERY_SUM_MAX);
	ann_kernels.round_to_int16(query, 1 / probe->step, ann_probe_query(probe), dims);

	/* Half a step in each dimension, and the rounding of the product before it. */
	facts->displacement = 0.51 * probe->step * sqrt(dims);
}

static void
score(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	const void *query = ann_probe_query(probe);
	int32_t dots[ANN_SCORE_CHUNK];

	if (probe->form != ANN_KEY_L1)
	{
		ann_kernels.query_dots(query, ann_code_payload(codes), probe->dims, probe->code_size, count,
							   dots);
		ann_scaled_scores(probe, codes, probe->code_size, dots, count, scores);
		return;
	}
	for (int i = 0; i < count; i++)
	{
		const AnnCodeHeader *code = ann_code_at(probe, codes, i);

		scores[i] = ann_score_linear(
			&probe->bound, code,
			ann_kernels.query_l1(query, ann_code_payload(code), code->scale, probe->dims));
	}
}

static void
l1_distances(int dims, const AnnCodeHeader *from, const AnnCodeHeader *const *to, int count,
			 float *out)
{
	float decoded[ANN_MAX_DIMS];

	ann_kernels.int8_to_float(ann_code_payload(from), from->scale, decoded, dims);
	for (int i = 0; i < count; i++)
		out[i] = ann_kernels.query_l1(decoded, ann_code_payload(to[i]), to[i]->scale, dims);
}

static void
distances(const AnnCodec *codec, const AnnCodeHeader *from, const AnnCodeHeader *const *to,
		  int count, float *out)
{
	const int8_t *payloads[ANN_SCORE_CHUNK];
	int32_t dots[ANN_SCORE_CHUNK];

	if (codec->metric == ANN_METRIC_L1)
	{
		l1_distances(codec->dims, from, to, count, out);
		return;
	}
	payloads[0] = ann_code_payload(to[0]);
	for (int i = 1; i < count; i++)
		payloads[i] = ann_code_payload(to[i]);
	ann_kernels.int8_dots(ann_code_payload(from), payloads, codec->dims, count, dots);
	for (int i = 0; i < count; i++)
		out[i] = ann_scaled_distance(from, to[i], dots[i]);
}

const AnnQuantizerMethods ann_quantizer_sq8 = {
	.exact = false,
	.code_size = code_size,
	.query_size = query_size,
	.encode = encode,
	.decode = decode,
	.prepare = prepare,
	.score = score,
	.distances = distances,
};
