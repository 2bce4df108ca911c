/*
 * sq8.c
 *	  The quantizer that keeps one signed byte for each dimension.
 *
 * The residual's largest value becomes +-127.  As in RaBitQ, the stored scale
 * is then the one that makes the error orthogonal to the residual, so that near
 * points are estimated best.  Queries are int16s, whose own error is negligible.
 *
 * L1 cannot be had from a dot product, so there the query stays in floats.
 */
#include <string.h>

#include "quant/bound.h"
#include "simd/simd.h"

#define CODE_MAX 127

/* A residual whose square is smaller than this is stored as zero. */
#define SMALLEST_SQUARE 1e-38F

/* The most that query_dot lets a query add up to, less room for rounding. */
#define QUERY_SUM_MAX (0x1p24 - ANN_MAX_DIMS)

/* Values decoded, and codes scored, at a time. */
#define DECODE_CHUNK 512
#define SCORE_CHUNK 64

typedef float (*FloatSum)(const float *a, const float *b, int n);

static inline int
smaller(int a, int b)
{
	return a < b ? a : b;
}

static int
payload_size(int dims)
{
	return (dims + 3) / 4 * 4;
}

static int
query_size(AnnMetric metric, int dims)
{
	return dims * (int) (metric == ANN_METRIC_L1 ? sizeof(float) : sizeof(int16_t));
}

/* A float kernel's sum between a residual and scale * integers. */
static double
sum_with_decoded(FloatSum kernel, const float *residual, const int8_t *integers, float scale,
				 int dims)
{
	float decoded[DECODE_CHUNK];
	double sum = 0;

	for (int i = 0; i < dims; i += DECODE_CHUNK)
	{
		int count = smaller(dims - i, DECODE_CHUNK);

		ann_kernels.int8_to_float(integers + i, scale, decoded, count);
		sum += kernel(residual + i, decoded, count);
	}
	return sum;
}

static void
encode(const AnnCodec *codec, const float *residual, AnnCodeHeader *code)
{
	int8_t *integers = ann_code_payload(code);
	int dims = codec->dims;

	memset(integers, 0, payload_size(dims));
	code->scale = 0;
	if (code->residual_square >= SMALLEST_SQUARE)
	{
		float largest = ann_kernels.max_abs(residual, NULL, dims);

		ann_kernels.round_to_int8(residual, NULL, CODE_MAX / largest, CODE_MAX, integers, dims);
		if (codec->metric == ANN_METRIC_L1)
			code->scale = largest / CODE_MAX;
		else
			code->scale = (float) (code->residual_square /
								   sum_with_decoded(ann_kernels.dot, residual, integers, 1, dims));
	}

	if (codec->metric == ANN_METRIC_L1)
		code->error =
			(float) sum_with_decoded(ann_kernels.l1, residual, integers, code->scale, dims);
	else
		code->error = (float) sqrt(
			sum_with_decoded(ann_kernels.l2_squared, residual, integers, code->scale, dims));
}

static void
decode(const AnnCodec *codec, const AnnCodeHeader *code, float *residual)
{
	ann_kernels.int8_to_float(ann_code_payload(code), code->scale, residual, codec->dims);
}

static double
prepare(AnnProbe *probe, const float *query, double length)
{
	int dims = probe->dims;

	if (probe->form == ANN_KEY_L1)
	{
		memcpy(ann_probe_query(probe), query, dims * sizeof(float));
		return 0;
	}

	/* The query's absolute values add up to at most sqrt(dims) * length. */
	probe->step = (float) fmax(ann_kernels.max_abs(query, NULL, dims) / (double) INT16_MAX,
							   sqrt(dims) * length / QUERY_SUM_MAX);
	ann_kernels.round_to_int16(query, 1 / probe->step, ann_probe_query(probe), dims);

	/* Half a step, and the rounding of the product before it. */
	return 0.51 * probe->step;
}

static inline AnnScore
score_dot(const AnnProbe *probe, const AnnCodeHeader *code, int32_t dot)
{
	/* In this order only the last product can underflow. */
	float product = probe->step * (float) dot * code->scale;

	if (probe->form == ANN_KEY_NEGATED_PRODUCT)
		return ann_score_linear(&probe->bound, code, probe->base - product);
	return ann_score_squared(&probe->bound, code,
							 probe->base + code->residual_square - 2 * product);
}

static AnnScore
score(const AnnProbe *probe, const AnnCodeHeader *code)
{
	const void *query = ann_probe_query(probe);
	const int8_t *integers = ann_code_payload(code);

	if (probe->form == ANN_KEY_L1)
		return ann_score_linear(&probe->bound, code,
								ann_kernels.query_l1(query, integers, code->scale, probe->dims));
	return score_dot(probe, code, ann_kernels.query_dot(query, integers, probe->dims));
}

static void
score_run(const AnnProbe *probe, const AnnCodeHeader *codes, int count, AnnScore *scores)
{
	int32_t dots[SCORE_CHUNK];

	if (probe->form == ANN_KEY_L1)
	{
		for (int i = 0; i < count; i++)
			scores[i] = score(probe, ann_code_at(probe, codes, i));
		return;
	}

	for (int first = 0; first < count; first += SCORE_CHUNK)
	{
		const AnnCodeHeader *chunk = ann_code_at(probe, codes, first);
		int size = smaller(count - first, SCORE_CHUNK);

		ann_kernels.query_dots(ann_probe_query(probe), ann_code_payload(chunk), probe->dims,
							   probe->code_size, size, dots);
		for (int i = 0; i < size; i++)
			scores[first + i] = score_dot(probe, ann_code_at(probe, chunk, i), dots[i]);
	}
}

static float
l1_distance(const AnnCodeHeader *a, const AnnCodeHeader *b, int dims)
{
	const int8_t *integers_a = ann_code_payload(a);
	const int8_t *integers_b = ann_code_payload(b);
	float decoded[DECODE_CHUNK];
	double sum = 0;

	for (int i = 0; i < dims; i += DECODE_CHUNK)
	{
		int count = smaller(dims - i, DECODE_CHUNK);

		ann_kernels.int8_to_float(integers_a + i, a->scale, decoded, count);
		sum += sum_with_decoded(ann_kernels.l1, decoded, integers_b + i, b->scale, count);
	}
	return (float) sum;
}

static float
distance(const AnnCodec *codec, const AnnCodeHeader *a, const AnnCodeHeader *b)
{
	int32_t dot;

	if (codec->metric == ANN_METRIC_L1)
		return l1_distance(a, b, codec->dims);
	dot = ann_kernels.int8_dot(ann_code_payload(a), ann_code_payload(b), codec->dims);
	return (float) ((double) a->residual_square + b->residual_square -
					(double) a->scale * b->scale * (2.0 * dot));
}

const AnnQuantizerMethods ann_quantizer_sq8 = {
	.exact = false,
	.payload_size = payload_size,
	.query_size = query_size,
	.encode = encode,
	.decode = decode,
	.prepare = prepare,
	.score = score,
	.score_run = score_run,
	.distance = distance,
};
