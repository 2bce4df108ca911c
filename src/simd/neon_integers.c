/*
 * neon_integers.c
 *	  NEON kernels that compute in integers: codes, bit strings, matrices.
 *
 * They keep to ARMv8.0, which every AArch64 CPU has.
 */
#include "simd/matmul.h"
#include "simd/sets.h"

#ifdef ANN_HAVE_NEON
#include <arm_neon.h>

#define TILE_ROWS 2

static inline int32x4_t
add_int8_products(int32x4_t sums, int8x16_t a, int8x16_t b)
{
	return vpadalq_s16(sums, vmlal_high_s8(vmull_s8(vget_low_s8(a), vget_low_s8(b)), a, b));
}

static int32_t
int8_dot(const int8_t *a, const int8_t *b, int n)
{
	int32x4_t even = vdupq_n_s32(0), odd = even;
	int i = 0;

	for (; i + 32 <= n; i += 32)
	{
		even = add_int8_products(even, vld1q_s8(a + i), vld1q_s8(b + i));
		odd = add_int8_products(odd, vld1q_s8(a + i + 16), vld1q_s8(b + i + 16));
	}
	return vaddvq_s32(vaddq_s32(even, odd)) + ann_portable_kernels.int8_dot(a + i, b + i, n - i);
}

/* A query against "count" codes, at most four. */
static ANN_SPECIALIZED void
query_dots_at_once(const int16_t *query, const int8_t *codes, int n, size_t stride, int count,
				   int32_t *out)
{
	int32x4_t sums[4][4] = {0};
	int i = 0;

	for (; i + 16 <= n; i += 16)
	{
		int16x8_t query_low = vld1q_s16(query + i);
		int16x8_t query_high = vld1q_s16(query + i + 8);

		ANN_UNROLL
		for (int k = 0; k < count; k++)
		{
			int8x16_t bytes = vld1q_s8(codes + k * stride + i);
			int16x8_t low = vmovl_s8(vget_low_s8(bytes));
			int16x8_t high = vmovl_high_s8(bytes);

			sums[k][0] = vmlal_s16(sums[k][0], vget_low_s16(query_low), vget_low_s16(low));
			sums[k][1] = vmlal_high_s16(sums[k][1], query_low, low);
			sums[k][2] = vmlal_s16(sums[k][2], vget_low_s16(query_high), vget_low_s16(high));
			sums[k][3] = vmlal_high_s16(sums[k][3], query_high, high);
		}
	}
	ANN_UNROLL
	for (int k = 0; k < count; k++)
		out[k] = vaddvq_s32(
			vaddq_s32(vaddq_s32(sums[k][0], sums[k][1]), vaddq_s32(sums[k][2], sums[k][3])));
	for (; i < n; i++)
		for (int k = 0; k < count; k++)
			out[k] += query[i] * codes[k * stride + i];
}

static void
query_dots(const int16_t *query, const int8_t *codes, int n, size_t stride, int count, int32_t *out)
{
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
		query_dots_at_once(query, codes, n, stride, 4, out);
	for (int i = 0; i < count; i++)
		query_dots_at_once(query, codes + i * stride, n, 0, 1, out + i);
}

static inline int8x16_t
look_up(int8x16_t table, uint8x16_t bytes, bool high)
{
	return vqtbl1q_s8(table, high ? vshrq_n_u8(bytes, 4) : vandq_u8(bytes, vdupq_n_u8(0x0F)));
}

/* The "count" bytes before "end", after zeros.  The whole 16 must be readable. */
static inline int8x16_t
load_tail(const int8_t *end, int count)
{
	static const uint8_t from_end[] = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};

	return vandq_s8(vld1q_s8(end - 16),
					vreinterpretq_s8_u8(vcltq_u8(vld1q_u8(from_end), vdupq_n_u8(count))));
}

static ANN_SPECIALIZED void
add_nibble_codes(int32x4_t *sums, int8x16_t low, int8x16_t high, const uint8_t *codes,
				 size_t stride, int count)
{
	int8x16_t levels = vaddq_s8(vld1q_s8(ann_nibble_levels), vdupq_n_s8(ANN_NIBBLE_BIAS));

	ANN_UNROLL
	for (int k = 0; k < count; k++)
	{
		uint8x16_t code = vld1q_u8(codes + k * stride);

		sums[k] = add_int8_products(sums[k], look_up(levels, code, false), low);
		sums[k] = add_int8_products(sums[k], look_up(levels, code, true), high);
	}
}

static ANN_SPECIALIZED void
nibble_dots_at_once(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
					int32_t *out)
{
	int32x4_t sums[4] = {0};

	for (int i = 0; i + 16 <= bytes; i += 16)
		add_nibble_codes(sums, vld1q_s8(query + i), vld1q_s8(query + bytes + i), codes + i, stride,
						 count);
	if (bytes % 16 != 0)
		add_nibble_codes(sums, load_tail(query + bytes, bytes % 16),
						 load_tail(query + 2 * bytes, bytes % 16), codes + bytes - 16, stride,
						 count);
	ANN_UNROLL
	for (int k = 0; k < count; k++)
		out[k] = vaddvq_s32(sums[k]);
}

static void
nibble_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
			int32_t *out)
{
	if (bytes < 16)
	{
		ann_portable_kernels.nibble_dots(query, codes, bytes, stride, count, out);
		return;
	}
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
		nibble_dots_at_once(query, codes, bytes, stride, 4, out);
	for (int i = 0; i < count; i++)
		nibble_dots_at_once(query, codes + i * stride, bytes, 0, 1, out + i);
}

static int32_t
nibble_dot(const uint8_t *a, const uint8_t *b, int bytes)
{
	int8x16_t levels = vld1q_s8(ann_nibble_levels);
	int32x4_t low = vdupq_n_s32(0), high = low;

	for (; bytes >= 16; bytes -= 16, a += 16, b += 16)
	{
		uint8x16_t left = vld1q_u8(a), right = vld1q_u8(b);

		low = add_int8_products(low, look_up(levels, left, false), look_up(levels, right, false));
		high = add_int8_products(high, look_up(levels, left, true), look_up(levels, right, true));
	}
	return vaddvq_s32(vaddq_s32(low, high)) + ann_portable_kernels.nibble_dot(a, b, bytes);
}

/* Those of 16 values whose bits are set in the two bytes that "source" picks, and zeros. */
static inline int8x16_t
pick_values(const int8_t *values, uint8x16_t bits, uint8x16_t source)
{
	uint8x16_t own_bit = vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201)));

	return vandq_s8(vld1q_s8(values),
					vreinterpretq_s8_u8(vtstq_u8(vqtbl1q_u8(bits, source), own_bit)));
}

static void
bit_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
		 int32_t *out)
{
	uint8x16_t low = vcombine_u8(vdup_n_u8(0), vdup_n_u8(1));
	uint8x16_t high = vcombine_u8(vdup_n_u8(2), vdup_n_u8(3));
	int whole = bytes - bytes % 4;

	ann_portable_kernels.bit_dots(query + 8 * whole, codes + whole, bytes - whole, stride, count,
								  out);
	for (int k = 0; k < count; k++, codes += stride)
	{
		int32x4_t sums = vdupq_n_s32(0);

		for (int i = 0; i < whole; i += 4)
		{
			uint8x16_t bits = vreinterpretq_u8_s32(vdupq_n_s32(ann_four_bytes(codes + i)));
			int16x8_t pairs = vpaddlq_s8(pick_values(query + 8 * i, bits, low));

			sums =
				vpadalq_s16(sums, vpadalq_s8(pairs, pick_values(query + 8 * i + 16, bits, high)));
		}
		out[k] += vaddvq_s32(sums);
	}
}

/* Gives each of 8 registers the sums for 4 centroids. */
static ANN_SPECIALIZED void
sum_centroid_terms(AnnTerm term, const int16_t *point, const int8_t *centroids, int pairs,
				   int32x4_t *sums)
{
	ANN_UNROLL
	for (int k = 0; k < 8; k++)
		sums[k] = vdupq_n_s32(0);
	for (int pair = 0; pair < pairs; pair++, point += 2, centroids += 2 * ANN_CENTROIDS)
	{
		ANN_UNROLL
		for (int k = 0; k < 8; k += 2)
		{
			int8x8x2_t bytes = vld2_s8(centroids + 8 * k);

			ANN_UNROLL
			for (int dim = 0; dim < 2; dim++)
			{
				int16x8_t left = vmovl_s8(bytes.val[dim]), right = vdupq_n_s16(point[dim]);

				if (term != ANN_TERM_PRODUCT)
					left = right = vsubq_s16(left, right);
				sums[k] = vmlal_s16(sums[k], vget_low_s16(left), vget_low_s16(right));
				sums[k + 1] = vmlal_high_s16(sums[k + 1], left, right);
			}
		}
	}
}

static int32_t
nearest_centroid(const int16_t *point, const int8_t *centroids, int pairs)
{
	int32x4_t numbers = {0, 1, 2, 3};
	int32x4_t least = vdupq_n_s32(INT32_MAX);
	int32x4_t sums[8];

	for (int first = 0; first < ANN_CENTROIDS; first += 32)
	{
		sum_centroid_terms(ANN_TERM_SQUARED_DIFFERENCE, point, centroids + 2 * first, pairs, sums);
		ANN_UNROLL
		for (int k = 0; k < 8; k++)
		{
			least = vminq_s32(least, vorrq_s32(vshlq_n_s32(sums[k], 8), numbers));
			numbers = vaddq_s32(numbers, vdupq_n_s32(4));
		}
	}
	return vminvq_s32(least);
}

static void
centroid_dots(const int16_t *query, const int8_t *centroids, int pairs, int16_t *out)
{
	int32x4_t sums[8];

	for (int first = 0; first < ANN_CENTROIDS; first += 32)
	{
		sum_centroid_terms(ANN_TERM_PRODUCT, query, centroids + 2 * first, pairs, sums);
		ANN_UNROLL
		for (int k = 0; k < 8; k++)
			vst1_s16(out + first + 4 * k, vrshrn_n_s32(sums[k], ANN_CENTROID_SHIFT));
	}
}

/* A lane gains at most 32 for 16 bytes, so no int's worth of bytes overflows it. */
static inline uint32x4_t
add_bit_counts(uint32x4_t sums, uint8x16_t bytes)
{
	return vpadalq_u16(sums, vpaddlq_u8(vcntq_u8(bytes)));
}

static int64_t
hamming(const uint8_t *a, const uint8_t *b, int bytes)
{
	uint32x4_t sums = vdupq_n_u32(0);

	for (; bytes >= 16; bytes -= 16, a += 16, b += 16)
		sums = add_bit_counts(sums, veorq_u8(vld1q_u8(a), vld1q_u8(b)));
	return (int64_t) vaddlvq_u32(sums) + ann_portable_kernels.hamming(a, b, bytes);
}

static AnnJaccardCounts
jaccard_counts(const uint8_t *a, const uint8_t *b, int bytes)
{
	uint32x4_t both = vdupq_n_u32(0), either = both;
	AnnJaccardCounts counts;

	for (; bytes >= 16; bytes -= 16, a += 16, b += 16)
	{
		both = add_bit_counts(both, vandq_u8(vld1q_u8(a), vld1q_u8(b)));
		either = add_bit_counts(either, vorrq_u8(vld1q_u8(a), vld1q_u8(b)));
	}
	counts = ann_portable_kernels.jaccard_counts(a, b, bytes);
	counts.both += (int64_t) vaddlvq_u32(both);
	counts.either += (int64_t) vaddlvq_u32(either);
	return counts;
}

/* Adds the products of "length" dimensions, at most 64, which add up in int16s. */
static ANN_SPECIALIZED void
add_run(int32x4_t sums[TILE_ROWS][4], const int8_t *const *a, const int8_t *panel, ptrdiff_t first,
		int length)
{
	int16x8_t low[TILE_ROWS][4] = {0};
	int16x8_t high[TILE_ROWS][4] = {0};

	for (ptrdiff_t dim = first; dim < first + length; dim += 4)
	{
		ANN_UNROLL
		for (int row = 0; row < TILE_ROWS; row++)
		{
			int8x16_t four = vreinterpretq_s8_s32(vdupq_n_s32(ann_four_bytes(a[row] + dim)));

			ANN_UNROLL
			for (int k = 0; k < 4; k++)
			{
				int8x16_t packed = vld1q_s8(panel + dim * ANN_PANEL_ROWS + 16 * k);

				low[row][k] = vmlal_s8(low[row][k], vget_low_s8(packed), vget_low_s8(four));
				high[row][k] = vmlal_high_s8(high[row][k], packed, four);
			}
		}
	}
	ANN_UNROLL
	for (int row = 0; row < TILE_ROWS; row++)
	{
		ANN_UNROLL
		for (int k = 0; k < 4; k++)
			sums[row][k] = vaddq_s32(
				sums[row][k], vpaddq_s32(vpaddlq_s16(low[row][k]), vpaddlq_s16(high[row][k])));
	}
}

static void
multiply_tile(const int8_t *const *a, const int32_t *start, const int8_t *panel, int stride,
			  int32_t *out, size_t out_stride)
{
	int32x4_t sums[TILE_ROWS][4] = {0};

	for (int first = 0; first < stride; first += 64)
		add_run(sums, a, panel, first, stride - first < 64 ? stride - first : 64);
	for (int row = 0; row < TILE_ROWS; row++)
		for (int k = 0; k < 4; k++)
			vst1q_s32(out + row * out_stride + 4 * k,
					  vaddq_s32(sums[row][k], vdupq_n_s32(start[row])));
}

static void
matmul(const int8_t *a, int a_rows, const void *packed, int b_rows, int stride, int32_t *out,
	   int out_stride)
{
	static const AnnTile tile = {TILE_ROWS, ANN_PANEL_ROWS, multiply_tile};

	ann_matmul_by_tiles(&tile, a, a_rows, packed, b_rows, stride, out, out_stride);
}

void
ann_simd_use_neon_integers(AnnKernels *kernels)
{
	kernels->int8_dot = int8_dot;
	kernels->query_dots = query_dots;
	kernels->nibble_dots = nibble_dots;
	kernels->nibble_dot = nibble_dot;
	kernels->bit_dots = bit_dots;
	kernels->nearest_centroid = nearest_centroid;
	kernels->centroid_dots = centroid_dots;
	kernels->hamming = hamming;
	kernels->jaccard_counts = jaccard_counts;
	kernels->matmul = matmul;
}
#endif /* ANN_HAVE_NEON */
