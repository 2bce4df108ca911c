/*
 * codec.c
 *	  What all quantizers have in common: normalising, centring, rotating, and
 *	  the link distance.
 */
#include <string.h>

#include "quant/bound.h"
#include "quant/codebook.h"
#include "quant/rotation.h"
#include "quant/sparse.h"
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

/* Leaves room for pruning to multiply it. */
#define LARGEST_LINK_DISTANCE 1e37F

/* Inversion would send the origin to infinity; this stops it short. */
#define SMALLEST_LINK_WEIGHT 1e-36F

/* In fewer, three standard errors of a binary code come near its worst case. */
#define LEAST_BINARY_DIMS 32

/* By default pq spends a byte on so many dimensions, but on fewer if there are few. */
#define SUBVECTOR_DIMS 8
#define FEW_SUBVECTORS 16

#define CACHE_LINE 64

static const AnnQuantizerMethods *const quantizers[] = {
	[ANN_QUANTIZER_NONE] = &ann_quantizer_none,     [ANN_QUANTIZER_SQ8] = &ann_quantizer_sq8,
	[ANN_QUANTIZER_SQ4] = &ann_quantizer_sq4,       [ANN_QUANTIZER_BINARY] = &ann_quantizer_binary,
	[ANN_QUANTIZER_PQ] = &ann_quantizer_pq,         [ANN_QUANTIZER_BITS] = &ann_quantizer_bits,
	[ANN_QUANTIZER_SPARSE] = &ann_quantizer_sparse,
};

const char *
ann_codec_refusal(AnnMetric metric, AnnQuantizer quantizer, int dims, int subvectors)
{
	if ((metric >= ANN_METRIC_HAMMING) != (quantizer == ANN_QUANTIZER_BITS))
		return "Bit strings are always stored as they are.";
	if (metric == ANN_METRIC_L1 &&
		(quantizer == ANN_QUANTIZER_SQ4 || ann_quantizer_steers(quantizer)))
		return "Its codes estimate inner products, from which no L1 distance follows.";
	if (quantizer == ANN_QUANTIZER_BINARY && dims < LEAST_BINARY_DIMS)
		return "One bit a dimension cannot tell neighbours apart in fewer than 32 dimensions.";
	if (quantizer != ANN_QUANTIZER_PQ || subvectors == 0)
		return NULL;
	if (subvectors < 0 || subvectors > dims)
		return "Each subvector needs at least one dimension.";
	if (dims > subvectors * ANN_SUBSPACE_MAX_DIMS)
		return "One byte cannot describe a subvector of more than 64 dimensions.";
	return NULL;
}

static void
set_sizes(AnnCodec *codec)
{
	const AnnQuantizerMethods *methods = quantizers[codec->quantizer];

	codec->code_size = methods->code_size(codec);
	codec->probe_size = ((int) sizeof(AnnProbe) + CACHE_LINE + methods->query_size(codec)) / 8 * 8;
	codec->centre_size = codec->quantizer == ANN_QUANTIZER_PQ ? ann_codebook_size(codec)
															  : codec->dims * (int) sizeof(float);
	codec->centred = !methods->exact;
}

void
ann_codec_init(AnnCodec *codec, AnnMetric metric, AnnQuantizer quantizer, int dims, uint64_t seed)
{
	if (quantizer == ANN_QUANTIZER_AUTO)
		quantizer = dims <= AUTO_FLOAT_DIMS ? ANN_QUANTIZER_NONE : ANN_QUANTIZER_SQ8;
	if (quantizer == ANN_QUANTIZER_SPARSE)
		dims = ANN_SPARSE_DIMS;
	*codec = (AnnCodec){.metric = metric, .quantizer = quantizer, .dims = dims, .seed = seed};
	if (quantizer == ANN_QUANTIZER_PQ)
		codec->subvectors = dims < FEW_SUBVECTORS * SUBVECTOR_DIMS
								? ann_smaller(dims, FEW_SUBVECTORS)
								: (dims + SUBVECTOR_DIMS - 1) / SUBVECTOR_DIMS;
	set_sizes(codec);
}

void
ann_codec_init_pq(AnnCodec *codec, AnnMetric metric, int dims, int subvectors, uint64_t seed)
{
	ann_codec_init(codec, metric, ANN_QUANTIZER_PQ, dims, seed);
	if (subvectors != 0)
		codec->subvectors = subvectors;
	set_sizes(codec);
}

double
ann_metric_key(AnnMetric metric, double distance)
{
	if (metric == ANN_METRIC_L2)
		return distance * distance;
	return metric == ANN_METRIC_COSINE ? 2 * distance : distance;
}

/* How many of a point's floats, from the first, make up its length. */
static int
value_count(const AnnCodec *codec)
{
	return codec->quantizer == ANN_QUANTIZER_SPARSE ? ANN_SPARSE_VALUES : codec->dims;
}

float
ann_codec_square(const AnnCodec *codec, const float *point)
{
	return ann_kernels.dot(point, point, value_count(codec));
}

AnnPointKind
ann_codec_normalize(const AnnCodec *codec, const float *vector, float *point)
{
	int count = value_count(codec);
	float square = ann_codec_square(codec, vector);
	float scale;

	memmove(point, vector, codec->dims * sizeof(float));
	if (!(square <= LARGEST_SQUARE))
		return ANN_POINT_EXTREME;
	if (codec->metric != ANN_METRIC_COSINE && codec->metric != ANN_METRIC_JACCARD)
		return ANN_POINT_ORDINARY;
	if (square < SMALLEST_SQUARE)
		return ann_kernels.max_abs(point, NULL, count) == 0 ? ANN_POINT_UNDEFINED
															: ANN_POINT_EXTREME;

	scale = (float) (1 / sqrt((double) square));
	for (int i = 0; i < count; i++)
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
	if (codec->quantizer != ANN_QUANTIZER_PQ || ann_codebook_info(dims, centre)->rotated)
		ann_codec_rotate(codec, scratch);
	return scratch;
}

/* Rounded, so that all unit vectors weigh the same. */
static uint16_t
link_weight_of_square(float square)
{
	uint32_t bits;

	memcpy(&bits, &square, sizeof(bits));
	return (uint16_t) ((bits + 0x8000) >> 16);
}

static uint16_t
link_weight_of(const AnnCodec *codec, const float *point)
{
	if (codec->quantizer == ANN_QUANTIZER_SPARSE)
		return link_weight_of_square(1);
	return codec->metric == ANN_METRIC_IP ? link_weight_of_square(ann_codec_square(codec, point))
										  : 0;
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

static void
encode_residual(const AnnCodec *codec, const float *residual, AnnCodeHeader *code)
{
	const AnnQuantizerMethods *methods = quantizers[codec->quantizer];

	code->residual_square = ann_codec_square(codec, residual);
	methods->encode(codec, residual, code);
	if (!methods->exact)
		ann_bound_code_error(codec, code);
}

void
ann_codec_encode(const AnnCodec *codec, const float *point, const float *centre, uint16_t epoch,
				 AnnCodeHeader *code, float *scratch)
{
	code->epoch = epoch;
	code->link_weight = link_weight_of(codec, point);
	encode_residual(codec, residual_of(codec, point, centre, scratch), code);
}

void
ann_codec_derive(const AnnCodec *codec, const AnnCodec *fine, const AnnCodeHeader *fine_code,
				 const float *fine_centre, const float *codebook, uint16_t epoch, void *code,
				 float *scratch)
{
	AnnCodeHeader *header;

	if (codec->quantizer == ANN_QUANTIZER_PQ)
	{
		ann_codec_decode(fine, fine_code, fine_centre, scratch);
		ann_pq_encode(codec, residual_of(codec, scratch, codebook, scratch), fine_code->error,
					  codebook, epoch, code);
		return;
	}

	/* Both codes share a space, and their errors are independent. */
	header = code;
	*header = *fine_code;
	ann_codec_residual(fine, fine_code, scratch);
	encode_residual(codec, scratch, header);
	header->residual_square = fine_code->residual_square;
	header->error = hypotf(header->error, fine_code->error);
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
	AnnQueryFacts facts = {.error_dims = codec->dims};
	const float *query;
	float square;

	*probe = (AnnProbe){.methods = quantizers[codec->quantizer],
						.metric = codec->metric,
						.purpose = purpose,
						.form = key_form(codec->metric, purpose),
						.dims = codec->dims,
						.subvectors = codec->subvectors,
						.code_size = codec->code_size,
						.link_weight = link_weight_of(codec, point),
						.query_offset = sizeof(AnnProbe) +
										(0 - (uintptr_t) probe - sizeof(AnnProbe)) % CACHE_LINE};

	/* <point, centre + r> needs the point itself, not its residual.  Under pq they are the same. */
	if (probe->form == ANN_KEY_NEGATED_PRODUCT && codec->centred && centre != NULL &&
		codec->quantizer != ANN_QUANTIZER_PQ)
	{
		probe->base = -ann_kernels.dot(point, centre, codec->dims);
		facts.centre_length = ann_length_at_most(ann_codec_square(codec, centre), codec->dims);
		centre = NULL;
	}

	query = residual_of(codec, point, centre, scratch);
	square = ann_codec_square(codec, query);
	if (probe->form == ANN_KEY_SQUARED_L2)
		probe->base = square;
	facts.length = ann_length_at_most(square, codec->dims);
	probe->methods->prepare(probe, query, centre, &facts);
	ann_bound_prepare(probe, &facts);
}

static AnnScore
link_score(const AnnProbe *probe, const void *code, AnnScore score)
{
	uint16_t weight = probe->methods == &ann_quantizer_pq
						  ? link_weight_of_square(ann_pq_header(code).residual_square)
						  : ((const AnnCodeHeader *) code)->link_weight;

	return (AnnScore){link_distance(probe->metric, score.estimate, probe->link_weight, weight), 0};
}

AnnScore
ann_codec_score(const AnnProbe *probe, const void *code)
{
	AnnScore score;

	ann_codec_score_run(probe, code, 1, &score);
	return score;
}

void
ann_codec_score_run(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	for (int first = 0; first < count; first += ANN_SCORE_CHUNK)
		probe->methods->score(probe, ann_code_at(probe, codes, first),
							  ann_smaller(count - first, ANN_SCORE_CHUNK), scores + first);
	if (probe->purpose == ANN_PROBE_LINK)
		for (int i = 0; i < count; i++)
			scores[i] = link_score(probe, ann_code_at(probe, codes, i), scores[i]);
}

void
ann_codec_link_distances(const AnnCodec *codec, const AnnCodeHeader *from,
						 const AnnCodeHeader *const *to, int count, float *out)
{
	AnnMetric metric = codec->metric;

	for (int first = 0; first < count; first += ANN_SCORE_CHUNK)
		quantizers[codec->quantizer]->distances(
			codec, from, to + first, ann_smaller(count - first, ANN_SCORE_CHUNK), out + first);
	if (metric == ANN_METRIC_IP)
		for (int i = 0; i < count; i++)
			out[i] = link_distance(metric, out[i], from->link_weight, to[i]->link_weight);
	else
		for (int i = 0; i < count; i++)
			out[i] = link_distance(metric, out[i], 0, 0);
}

float
ann_codec_link_distance_points(const AnnCodec *codec, const float *a, const float *b)
{
	float distance = codec->metric == ANN_METRIC_L1 ? ann_kernels.l1(a, b, codec->dims)
													: ann_kernels.l2_squared(a, b, codec->dims);

	return link_distance(codec->metric, distance, link_weight_of(codec, a),
						 link_weight_of(codec, b));
}
