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
add_int8_products(int32x4_t sums, const int8_t *a, const int8_t *b)
{
	int8x16_t bytes_a = vld1q_s8(a);
	int8x16_t bytes_b = vld1q_s8(b);
	int16x8_t low = vmull_s8(vget_low_s8(bytes_a), vget_low_s8(bytes_b));

	return vpadalq_s16(sums, vmlal_high_s8(low, bytes_a, bytes_b));
}

static int32_t
int8_dot(const int8_t *a, const int8_t *b, int n)
{
	int32x4_t even = vdupq_n_s32(0), odd = even;
	int i = 0;

	for (; i + 32 <= n; i += 32)
	{
		even = add_int8_products(even, a + i, b + i);
		odd = add_int8_products(odd, a + i + 16, b + i + 16);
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
	for (int k = 0; k < count && i < n; k++)
		out[k] += ann_portable_kernels.query_dot(query + i, codes + k * stride + i, n - i);
}

static int32_t
query_dot(const int16_t *query, const int8_t *code, int n)
{
	int32_t dot;

	query_dots_at_once(query, code, n, 0, 1, &dot);
	return dot;
}

static void
query_dots(const int16_t *query, const int8_t *codes, int n, size_t stride, int count, int32_t *out)
{
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
		query_dots_at_once(query, codes, n, stride, 4, out);
	for (int i = 0; i < count; i++)
		out[i] = query_dot(query, codes + i * stride, n);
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
	kernels->query_dot = query_dot;
	kernels->query_dots = query_dots;
	kernels->hamming = hamming;
	kernels->jaccard_counts = jaccard_counts;
	kernels->matmul = matmul;
}
#endif /* ANN_HAVE_NEON */
