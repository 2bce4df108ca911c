/*
 * sq4.c
 *	  The quantizer that keeps four bits for each dimension.
 *
 * A rotated residual's values follow a bell curve, so the 16 levels are spaced
 * to suit one: see ann_nibble_levels.  How far they are stretched is chosen for
 * each residual, from a histogram of its values.  The low nibbles of a code hold
 * the first half of the dimensions, and the high nibbles the second.
 */
#include <math.h>
#include <string.h>

#include "quant/scaled.h"
#include "simd/simd.h"

/* Of either sign. */
#define LEVELS 8
#define SIGN_BIT 8

/* The histogram has so many bins, and so many to a standard deviation. */
#define BINS 128
#define BINS_PER_DEVIATION 28

/* A stretch is the bins that 32 units of the levels take.  A bell curve is suited best by 39. */
#define LEAST_STRETCH 30
#define MOST_STRETCH 52

/* For each bin, how many values lie in it or above, and their sum. */
typedef struct Histogram
{
	int32_t count[BINS + 1];
	int32_t sum[BINS + 1];
} Histogram;

static int
payload_size(int dims)
{
	return (dims + 7) / 8 * 4;
}

static int
code_size(const AnnCodec *codec)
{
	return (int) sizeof(AnnCodeHeader) + payload_size(codec->dims);
}

static int
query_size(const AnnCodec *codec)
{
	return 2 * payload_size(codec->dims);
}

/* The first bin that is nearer to a level than to the one below. */
static inline int
first_bin(int level, int stretch)
{
	if (level == 0)
		return 0;
	return (ann_nibble_levels[level - 1] + ann_nibble_levels[level]) * stretch / 64 + 1;
}

static void
fill_histogram(const int8_t *bins, int dims, Histogram *histogram)
{
	int32_t counts[UINT8_MAX + 1] = {0};

	for (int i = 0; i < dims; i++)
		counts[(uint8_t) bins[i]]++;
	histogram->count[BINS] = histogram->sum[BINS] = 0;
	for (int bin = BINS - 1; bin >= 0; bin--)
	{
		int32_t count = counts[bin] + (bin > 0 ? counts[(uint8_t) -bin] : 0);

		histogram->count[bin] = histogram->count[bin + 1] + count;
		histogram->sum[bin] = histogram->sum[bin + 1] + count * bin;
	}
}

/* The stretch whose code makes the smallest angle with the residual. */
static int
best_stretch(const Histogram *histogram)
{
	double best_fit = 0;
	int best = LEAST_STRETCH;

	for (int stretch = LEAST_STRETCH; stretch <= MOST_STRETCH; stretch++)
	{
		int32_t product = 0, square = 0, below = 0;
		double fit;

		for (int level = 0; level < LEVELS; level++)
		{
			int32_t value = (uint8_t) ann_nibble_levels[level];
			int bin = first_bin(level, stretch);

			product += (value - below) * histogram->sum[bin];
			square += (value * value - below * below) * histogram->count[bin];
			below = value;
		}
		fit = (double) product * product / square;
		best = fit > best_fit ? stretch : best;
		best_fit = fit > best_fit ? fit : best_fit;
	}
	return best;
}

/* Fills in the nibble for each signed bin, taken as a byte. */
static void
list_nibbles(int stretch, uint8_t *nibbles)
{
	for (int level = 0; level < LEVELS; level++)
	{
		int first = first_bin(level, stretch);

		memset(nibbles + first, level, BINS - first);
		memset(nibbles + BINS, SIGN_BIT | level, BINS - first + (first > 0));
	}
}

static void
encode(const AnnCodec *codec, const float *residual, AnnCodeHeader *code)
{
	uint8_t *payload = ann_code_payload(code);
	int dims = codec->dims;
	int bytes = payload_size(dims);
	int8_t integers[ANN_MAX_DIMS];
	uint8_t nibbles[UINT8_MAX + 1];
	Histogram histogram;
	float scale = 0;

	if (!ann_residual_vanishes(code))
		scale = (float) (BINS_PER_DEVIATION * sqrt(dims / (double) code->residual_square));
	ann_kernels.round_to_int8(residual, NULL, scale, BINS - 1, integers, dims);
	memset(integers + dims, 0, 2 * bytes - dims);
	fill_histogram(integers, dims, &histogram);
	list_nibbles(best_stretch(&histogram), nibbles);

	for (int i = 0; i < bytes; i++)
	{
		uint8_t low = nibbles[(uint8_t) integers[i]];
		uint8_t high = nibbles[(uint8_t) integers[bytes + i]];

		payload[i] = low | high << 4;
		integers[i] = ann_nibble_levels[low];
		integers[bytes + i] = ann_nibble_levels[high];
	}
	ann_scaled_fit(residual, integers, dims, code);
}

static void
decode(const AnnCodec *codec, const AnnCodeHeader *code, float *residual)
{
	const uint8_t *payload = ann_code_payload(code);
	int bytes = payload_size(codec->dims);
	int8_t integers[ANN_MAX_DIMS];

	for (int i = 0; i < bytes; i++)
	{
		integers[i] = ann_nibble_levels[payload[i] & 15];
		integers[bytes + i] = ann_nibble_levels[payload[i] >> 4];
	}
	ann_kernels.int8_to_float(integers, code->scale, residual, codec->dims);
}

static void
prepare(AnnProbe *probe, const float *query, const float *centre, AnnQueryFacts *facts)
{
	(void) centre;
	ann_scaled_prepare_bytes(probe, query, 2 * payload_size(probe->dims), facts);
}

static void
score(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	int32_t dots[ANN_SCORE_CHUNK];

	ann_kernels.nibble_dots(ann_probe_query(probe), ann_code_payload(codes),
							payload_size(probe->dims), probe->code_size, count, dots);
	for (int i = 0; i < count; i++)
		dots[i] -= ANN_NIBBLE_BIAS * probe->query_sum;
	ann_scaled_scores(probe, codes, probe->code_size, dots, count, scores);
}

static void
distances(const AnnCodec *codec, const AnnCodeHeader *from, const AnnCodeHeader *const *to,
		  int count, float *out)
{
	int bytes = payload_size(codec->dims);
	int32_t padding = (2 * bytes - codec->dims) * ann_nibble_levels[0] * ann_nibble_levels[0];

	for (int i = 0; i < count; i++)
	{
		int32_t dot =
			ann_kernels.nibble_dot(ann_code_payload(from), ann_code_payload(to[i]), bytes);

		out[i] = ann_scaled_distance(from, to[i], dot - padding);
	}
}

const AnnQuantizerMethods ann_quantizer_sq4 = {
	.code_size = code_size,
	.query_size = query_size,
	.encode = encode,
	.prepare = prepare,
	.score = score,
	.decode = decode,
	.distances = distances,
};
