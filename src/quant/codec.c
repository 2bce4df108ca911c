/*
 * codec.c
 *	  What all quantizers have in common: normalising, centring, rotating, and
 *	  the link distance.
 */
#include <string.h>

#include "quant/bound.h"
#include "quant/rotation.h"
#include "simd/simd.h"

/* Up to here, floats take few enough cache lines that a code saves nothing. */
#define AUTO_FLOAT_DIMS 32

/*
 * The squared lengths of ordinary points.  The largest keeps even the square of
 * an L1 distance finite.  The smallest, which only cosine needs, keeps underflow
 * well below the operator's rounding.
 */
#define LARGEST_SQUARE 1e32F
#define SMALLEST_SQUARE 1e-32F

/* Inversion would send the origin to infinity; these stop it short. */
#define SMALLEST_LINK_WEIGHT 1e-36F
#define LARGEST_LINK_DISTANCE 1e37F

#define CACHE_LINE 64

static const AnnQuantizerMethods *const quantizers[] = {
	[ANN_QUANTIZER_NONE] = &ann_quantizer_none,
	[ANN_QUANTIZER_SQ8] = &ann_quantizer_sq8,
};

void
ann_codec_init(AnnCodec *codec, AnnMetric metric, AnnQuantizer quantizer, int dims, uint64_t seed)
{
	const AnnQuantizerMethods *methods;

	if (quantizer == ANN_QUANTIZER_AUTO)
		quantizer = dims <= AUTO_FLOAT_DIMS ? ANN_QUANTIZER_NONE : ANN_QUANTIZER_SQ8;
	methods = quantizers[quantizer];

	codec->metric = metric;
	codec->quantizer = quantizer;
	codec->dims = dims;
	codec->seed = seed;
	codec->code_size = (int) sizeof(AnnCodeHeader) + methods->payload_size(dims);
	codec->probe_size =
		((int) sizeof(AnnProbe) + CACHE_LINE + methods->query_size(metric, dims)) / 8 * 8;
	codec->centred = !methods->exact;
}

double
ann_metric_key(AnnMetric metric, double distance)
{
	if (metric == ANN_METRIC_L2)
		return distance * distance;
	return metric == ANN_METRIC_COSINE ? 2 * distance : distance;
}

static float
square_of(const AnnCodec *codec, const float *values)
{
	return ann_kernels.dot(values, values, codec->dims);
}

AnnPointKind
ann_codec_normalize(const AnnCodec *codec, const float *vector, float *point)
{
	int dims = codec->dims;
	float square = square_of(codec, vector);
	float scale;

	memmove(point, vector, dims * sizeof(float));
	if (!(square <= LARGEST_SQUARE))
		return ANN_POINT_EXTREME;
	if (codec->metric != ANN_METRIC_COSINE)
		return ANN_POINT_ORDINARY;
	if (square < SMALLEST_SQUARE)
		return ann_kernels.max_abs(point, NULL, dims) == 0 ? ANN_POINT_UNDEFINED
														   : ANN_POINT_EXTREME;

	scale = (float) (1 / sqrt((double) square));
	for (int i = 0; i < dims; i++)
		point[i] *= scale;
	return ANN_POINT_ORDINARY;
}

static bool
is_rotated(const AnnCodec *codec)
{
	return codec->centred && codec->metric != ANN_METRIC_L1;
}

void
ann_codec_rotate(const AnnCodec *codec, float *point)
{
	if (is_rotated(codec))
		ann_rotate(point, codec->dims, codec->seed);
}

/* Subtracting comes first, so that data far from the origin loses nothing. */
static const float *
residual_of(const AnnCodec *codec, const float *point, const float *centre, float *scratch)
{
	int dims = codec->dims;

	if (!codec->centred)
		return point;
	if (centre == NULL)
		memmove(scratch, point, dims * sizeof(float));
	else
		for (int i = 0; i < dims; i++)
			scratch[i] = point[i] - centre[i];
	ann_codec_rotate(codec, scratch);
	return scratch;
}

/* Rounded, so that all unit vectors weigh the same. */
static uint16_t
link_weight_of(const AnnCodec *codec, const float *point)
{
	float square;
	uint32_t bits;

	if (codec->metric != ANN_METRIC_IP)
		return 0;
	square = square_of(codec, point);
	memcpy(&bits, &square, sizeof(bits));
	return (uint16_t) ((bits + 0x8000) >> 16);
}

static double
link_weight_value(uint16_t weight)
{
	uint32_t bits = (uint32_t) weight << 16;
	float square;

	memcpy(&square, &bits, sizeof(square));
	return square > SMALLEST_LINK_WEIGHT ? square : SMALLEST_LINK_WEIGHT;
}

/* The link distance of points whose L1 distance, or else squared L2, is given. */
static inline float
link_distance(AnnMetric metric, float distance, uint16_t weight_a, uint16_t weight_b)
{
	if (metric == ANN_METRIC_L1)
		distance *= distance;
	else if (metric == ANN_METRIC_IP)
		distance = (float) (distance / (link_weight_value(weight_a) * link_weight_value(weight_b)));
	distance = distance < LARGEST_LINK_DISTANCE ? distance : LARGEST_LINK_DISTANCE;
	return distance > 0 ? distance : 0;
}

void
ann_codec_encode(const AnnCodec *codec, const float *point, const float *centre, uint16_t epoch,
				 void *result, float *scratch)
{
	const AnnQuantizerMethods *methods = quantizers[codec->quantizer];
	AnnCodeHeader *code = result;
	const float *residual;

	code->epoch = epoch;
	code->link_weight = link_weight_of(codec, point);
	residual = residual_of(codec, point, centre, scratch);
	code->residual_square = square_of(codec, residual);
	methods->encode(codec, residual, code);
	if (!methods->exact)
		ann_bound_code_error(codec, code);
}

void
ann_codec_residual(const AnnCodec *codec, const AnnCodeHeader *code, float *residual)
{
	quantizers[codec->quantizer]->decode(codec, code, residual);
}

void
ann_codec_decode(const AnnCodec *codec, const AnnCodeHeader *code, const float *centre,
				 float *point)
{
	int dims = codec->dims;

	ann_codec_residual(codec, code, point);
	if (is_rotated(codec))
		ann_unrotate(point, dims, codec->seed);
	if (codec->centred && centre != NULL)
		for (int i = 0; i < dims; i++)
			point[i] += centre[i];
}

static AnnKeyForm
key_form(AnnMetric metric, AnnProbePurpose purpose)
{
	if (metric == ANN_METRIC_L1)
		return ANN_KEY_L1;
	if (metric == ANN_METRIC_IP && purpose != ANN_PROBE_LINK)
		return ANN_KEY_NEGATED_PRODUCT;
	return ANN_KEY_SQUARED_L2;
}

void
ann_codec_prepare(const AnnCodec *codec, const float *point, const float *centre,
				  AnnProbePurpose purpose, AnnProbe *probe, float *scratch)
{
	AnnQueryFacts facts = {0};
	const float *query;
	float square;

	*probe = (AnnProbe){.methods = quantizers[codec->quantizer],
						.metric = codec->metric,
						.purpose = purpose,
						.form = key_form(codec->metric, purpose),
						.dims = codec->dims,
						.code_size = codec->code_size,
						.link_weight = link_weight_of(codec, point),
						.query_offset = sizeof(AnnProbe) +
										(0 - (uintptr_t) probe - sizeof(AnnProbe)) % CACHE_LINE};

	/* <point, centre + r> needs the point itself, not its residual. */
	if (probe->form == ANN_KEY_NEGATED_PRODUCT && codec->centred && centre != NULL)
	{
		probe->base = -ann_kernels.dot(point, centre, codec->dims);
		facts.centre_length = ann_length_at_most(square_of(codec, centre), codec->dims);
		centre = NULL;
	}

	query = residual_of(codec, point, centre, scratch);
	square = square_of(codec, query);
	if (probe->form == ANN_KEY_SQUARED_L2)
		probe->base = square;
	facts.length = ann_length_at_most(square, codec->dims);
	facts.displacement = probe->methods->prepare(probe, query, facts.length);
	ann_bound_prepare(probe, &facts);
}

static AnnScore
link_score(const AnnProbe *probe, const AnnCodeHeader *code, AnnScore score)
{
	return (AnnScore){
		link_distance(probe->metric, score.estimate, probe->link_weight, code->link_weight), 0};
}

AnnScore
ann_codec_score(const AnnProbe *probe, const void *code)
{
	if (probe->purpose == ANN_PROBE_LINK)
		return link_score(probe, code, probe->methods->score(probe, code));
	return probe->methods->score(probe, code);
}

void
ann_codec_score_run(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	probe->methods->score_run(probe, codes, count, scores);
	if (probe->purpose == ANN_PROBE_LINK)
		for (int i = 0; i < count; i++)
			scores[i] = link_score(probe, ann_code_at(probe, codes, i), scores[i]);
}

float
ann_codec_link_distance(const AnnCodec *codec, const AnnCodeHeader *a, const AnnCodeHeader *b)
{
	return link_distance(codec->metric, quantizers[codec->quantizer]->distance(codec, a, b),
						 a->link_weight, b->link_weight);
}

float
ann_codec_link_distance_points(const AnnCodec *codec, const float *a, const float *b)
{
	float distance = codec->metric == ANN_METRIC_L1 ? ann_kernels.l1(a, b, codec->dims)
													: ann_kernels.l2_squared(a, b, codec->dims);

	return link_distance(codec->metric, distance, link_weight_of(codec, a),
						 link_weight_of(codec, b));
}
