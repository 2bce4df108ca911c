/*
 * portable.c
 *	  Every kernel in plain C, shaped so that a compiler can vectorise it.
 */
#include <math.h>
#include <string.h>

#include "simd/columns.h"
#include "simd/matmul.h"
#include "simd/ranking.h"
#include "simd/sets.h"
#include "simd/words.h"

#define LANES 16

static inline uint32_t
bits_of(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits;
}

static inline float
float_of(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static inline float
widen_half(uint16_t half)
{
	uint32_t sign = (uint32_t) (half & 0x8000) << 16;
	uint32_t magnitude = (uint32_t) (half & 0x7FFF) << 13;
	uint32_t not_finite = magnitude >= 0x0F800000 ? 0x7F800000 : 0;

	/* The product corrects the exponent's bias, and normalises a subnormal. */
	return float_of(bits_of(float_of(magnitude) * 0x1p112F) | not_finite | sign);
}

static inline uint16_t
narrow_float(float value)
{
	uint32_t sign = (bits_of(value) >> 16) & 0x8000;
	uint32_t magnitude = bits_of(value) & 0x7FFFFFFF;

	if (isnan(value))
		return sign | 0x7E00;
	if (magnitude >= bits_of(0x1p16F))
		return sign | 0x7C00;

	/* Subnormal halves are 2^-24 apart, as are floats just above one half. */
	if (magnitude < bits_of(0x1p-14F))
		return sign | (bits_of(fabsf(value) + 0.5F) - bits_of(0.5F));

	/* A carry out of the mantissa raises the exponent, up to infinity. */
	magnitude += 0xFFF + ((magnitude >> 13) & 1);
	return sign | ((magnitude >> 13) - (112 << 10));
}

static ANN_SPECIALIZED float
element(AnnOperand operand, int i)
{
	if (operand.element == ANN_ELEMENT_HALF)
		return widen_half(((const uint16_t *) operand.values)[i]);
	if (operand.element == ANN_ELEMENT_INT8)
		return operand.scale * (float) ((const int8_t *) operand.values)[i];
	return ((const float *) operand.values)[i];
}

static ANN_SPECIALIZED float
term_of(AnnTerm term, float a, float b)
{
	if (term == ANN_TERM_PRODUCT)
		return a * b;
	if (term == ANN_TERM_SQUARED_DIFFERENCE)
		return (a - b) * (a - b);
	return fabsf(a - b);
}

static ANN_SPECIALIZED float
sum_terms(AnnTerm term, AnnOperand a, AnnOperand b, int n)
{
	float sums[LANES] = {0};
	int i = 0;

	for (; i + LANES <= n; i += LANES)
		for (int lane = 0; lane < LANES; lane++)
			sums[lane] += term_of(term, element(a, i + lane), element(b, i + lane));
	for (int lane = 0; lane < n % LANES; lane++)
		sums[lane] += term_of(term, element(a, i + lane), element(b, i + lane));
	for (int width = LANES / 2; width > 0; width /= 2)
		for (int lane = 0; lane < width; lane++)
			sums[lane] += sums[lane + width];
	return sums[0];
}

static float
l2_squared(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static float
dot(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_PRODUCT, ann_floats(a), ann_floats(b), n);
}

static float
l1(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static AnnCosineSums
cosine(const float *a, const float *b, int n)
{
	return (AnnCosineSums){dot(a, b, n), dot(a, a, n), dot(b, b, n)};
}

static float
half_l2_squared(const uint16_t *a, const uint16_t *b, int n)
{
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static float
half_dot(const uint16_t *a, const uint16_t *b, int n)
{
	return sum_terms(ANN_TERM_PRODUCT, ann_halves(a), ann_halves(b), n);
}

static float
half_l1(const uint16_t *a, const uint16_t *b, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static AnnCosineSums
half_cosine(const uint16_t *a, const uint16_t *b, int n)
{
	return (AnnCosineSums){half_dot(a, b, n), half_dot(a, a, n), half_dot(b, b, n)};
}

static float
query_l1(const float *query, const int8_t *code, float scale, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(query), ann_scaled_int8s(code, scale),
					 n);
}

static void
half_to_float(const uint16_t *halves, float *floats, int n)
{
	for (int i = 0; i < n; i++)
		floats[i] = widen_half(halves[i]);
}

static void
float_to_half(const float *floats, uint16_t *halves, int n)
{
	for (int i = 0; i < n; i++)
		halves[i] = narrow_float(floats[i]);
}

static void
int8_to_float(const int8_t *code, float scale, float *out, int n)
{
	for (int i = 0; i < n; i++)
		out[i] = scale * (float) code[i];
}

static float
max_abs(const float *values, const float *mean, int n)
{
	float largest = 0;

	for (int i = 0; i < n; i++)
	{
		float size = fabsf(mean ? values[i] - mean[i] : values[i]);

		largest = size > largest ? size : largest;
	}
	return largest;
}

static inline int32_t
round_within(float value, float limit)
{
	/* Floats near this one are the integers, so the addition does the rounding. */
	const float shift = 0x1.8p23F;

	value = value > -limit ? value : -limit;
	value = value < limit ? value : limit;
	return (int32_t) bits_of(value + shift) - (int32_t) bits_of(shift);
}

static void
round_to_int8(const float *values, const float *mean, float scale, int limit, int8_t *out, int n)
{
	for (int i = 0; i < n; i++)
		out[i] =
			(int8_t) round_within((mean ? values[i] - mean[i] : values[i]) * scale, (float) limit);
}

static void
round_to_int16(const float *values, float scale, int16_t *out, int n)
{
	for (int i = 0; i < n; i++)
		out[i] = (int16_t) round_within(values[i] * scale, INT16_MAX);
}

static void
flip_signs(float *values, int n, uint64_t seed)
{
	uint64_t signs = 0;

	for (int i = 0; i < n; i++, signs >>= 1)
	{
		if (i % 64 == 0)
			signs = ann_sign_bits(seed, i / 64);
		values[i] = float_of(bits_of(values[i]) ^ (uint32_t) (signs << 31));
	}
}

/* All sets take the stages in this order and scale last, and so agree in every bit. */
static void
hadamard(float *values, int n, float scale)
{
	for (int gap = 1; gap < n; gap *= 2)
		for (int first = 0; first < n; first += 2 * gap)
			for (int i = first; i < first + gap; i++)
			{
				float low = values[i];
				float high = values[i + gap];

				values[i] = low + high;
				values[i + gap] = low - high;
			}
	for (int i = 0; i < n; i++)
		values[i] *= scale;
}

static int32_t
int8_dot(const int8_t *a, const int8_t *b, int n)
{
	int32_t sum = 0;

	for (int i = 0; i < n; i++)
		sum += a[i] * b[i];
	return sum;
}

static int32_t
query_dot(const int16_t *query, const int8_t *code, int n)
{
	int32_t sum = 0;

	for (int i = 0; i < n; i++)
		sum += query[i] * code[i];
	return sum;
}

static void
query_dots(const int16_t *query, const int8_t *codes, int n, size_t stride, int count, int32_t *out)
{
	for (int i = 0; i < count; i++)
		out[i] = query_dot(query, codes + i * stride, n);
}

static void
nibble_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
			int32_t *out)
{
	for (int k = 0; k < count; k++, codes += stride)
	{
		int32_t sum = 0;

		for (int i = 0; i < bytes; i++)
			sum += query[i] * (ann_nibble_levels[codes[i] & 15] + ANN_NIBBLE_BIAS) +
				   query[bytes + i] * (ann_nibble_levels[codes[i] >> 4] + ANN_NIBBLE_BIAS);
		out[k] = sum;
	}
}

static int32_t
nibble_dot(const uint8_t *a, const uint8_t *b, int bytes)
{
	int32_t sum = 0;

	for (int i = 0; i < bytes; i++)
		sum += ann_nibble_levels[a[i] & 15] * ann_nibble_levels[b[i] & 15] +
			   ann_nibble_levels[a[i] >> 4] * ann_nibble_levels[b[i] >> 4];
	return sum;
}

static void
bit_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
		 int32_t *out)
{
	for (int k = 0; k < count; k++, codes += stride)
	{
		int32_t sum = 0;

		for (int i = 0; i < bytes; i++)
		{
			ANN_UNROLL
			for (int bit = 0; bit < 8; bit++)
				sum += query[8 * i + bit] * ((codes[i] >> bit) & 1);
		}
		out[k] = sum;
	}
}

static int32_t
nearest_centroid(const int16_t *point, const int8_t *centroids, int pairs)
{
	int32_t sums[ANN_CENTROIDS] = {0};
	int32_t least = INT32_MAX;

	for (int pair = 0; pair < pairs; pair++, point += 2)
		for (int c = 0; c < ANN_CENTROIDS; c++, centroids += 2)
		{
			int16_t first = (int16_t) (point[0] - centroids[0]);
			int16_t second = (int16_t) (point[1] - centroids[1]);

			sums[c] += (uint16_t) (first * first) + (uint16_t) (second * second);
		}
	for (int c = 0; c < ANN_CENTROIDS; c++)
		least = sums[c] * ANN_CENTROIDS + c < least ? sums[c] * ANN_CENTROIDS + c : least;
	return least;
}

static void
centroid_dots(const int16_t *query, const int8_t *centroids, int pairs, int16_t *out)
{
	int32_t sums[ANN_CENTROIDS] = {0};

	for (int pair = 0; pair < pairs; pair++, query += 2)
		for (int c = 0; c < ANN_CENTROIDS; c++, centroids += 2)
			sums[c] += query[0] * centroids[0] + query[1] * centroids[1];
	for (int c = 0; c < ANN_CENTROIDS; c++)
		out[c] = (int16_t) ((sums[c] + (1 << (ANN_CENTROID_SHIFT - 1))) >> ANN_CENTROID_SHIFT);
}

static void
multiply_tile(const int8_t *const *a, const int32_t *start, const int8_t *panel, int stride,
			  int32_t *out, size_t out_stride)
{
	int32_t sums[ANN_PANEL_ROWS * 4] = {0};

	(void) out_stride;
	for (int first = 0; first < stride; first += ANN_MATMUL_STRIDE_UNIT)
	{
		int16_t run[ANN_PANEL_ROWS * 4] = {0};

		for (int dim = first; dim < first + ANN_MATMUL_STRIDE_UNIT; dim += 4)
		{
			int8_t repeated[ANN_PANEL_ROWS * 4];

			for (int k = 0; k < ANN_PANEL_ROWS * 4; k += 4)
				memcpy(repeated + k, a[0] + dim, 4);
			for (int k = 0; k < ANN_PANEL_ROWS * 4; k++)
				run[k] = (int16_t) (run[k] + repeated[k] * *panel++);
		}
		for (int k = 0; k < ANN_PANEL_ROWS * 4; k++)
			sums[k] += run[k];
	}
	for (int k = 0; k < ANN_PANEL_ROWS * 4; k += 4)
		out[k / 4] = start[0] + sums[k] + sums[k + 1] + sums[k + 2] + sums[k + 3];
}

static void
matmul(const int8_t *a, int a_rows, const void *packed, int b_rows, int stride, int32_t *out,
	   int out_stride)
{
	static const AnnTile tile = {1, ANN_PANEL_ROWS, multiply_tile};

	ann_matmul_by_tiles(&tile, a, a_rows, packed, b_rows, stride, out, out_stride);
}

/* C cannot initialise one static variable from another. */
#define PORTABLE_KERNELS                                                                           \
	{                                                                                              \
		.name = "portable", .l2_squared = l2_squared, .dot = dot, .l1 = l1, .cosine = cosine,      \
		.half_l2_squared = half_l2_squared, .half_dot = half_dot, .half_l1 = half_l1,              \
		.half_cosine = half_cosine, .half_to_float = half_to_float,                                \
		.float_to_half = float_to_half, .hamming = hamming_by_words,                               \
		.jaccard_counts = jaccard_counts_by_words, .max_abs = max_abs,                             \
		.round_to_int8 = round_to_int8, .round_to_int16 = round_to_int16,                          \
		.int8_to_float = int8_to_float, .int8_dot = int8_dot, .nibble_dots = nibble_dots,          \
		.nibble_dot = nibble_dot, .bit_dots = bit_dots, .nearest_centroid = nearest_centroid,      \
		.centroid_dots = centroid_dots, .query_dots = query_dots, .query_l1 = query_l1,            \
		.flip_signs = flip_signs, .hadamard = hadamard, .matmul = matmul,                          \
		.row_distances = ann_row_distances, .rank_below = ann_rank_below,                          \
		.split_at = ann_split_at, .int8_dots = ann_int8_dots, .keep_range = ann_keep_range         \
	}

const AnnKernels ann_portable_kernels = PORTABLE_KERNELS;
AnnKernels ann_kernels = PORTABLE_KERNELS;
