/*
 * avx512_integers.c
 *	  AVX-512 kernels that compute in integers: codes, bit strings, matrices.
 */
#include "simd/matmul.h"
#include "simd/sets.h"

#ifdef ANN_HAVE_X86
#include "simd/avx512.h"

#define TILE_ROWS 8

static inline AVX512 __m512i
load(const void *bytes, uint64_t mask)
{
	return _mm512_maskz_loadu_epi8(mask, bytes);
}

/* The instruction wants one side unsigned, so a's signs move over to b. */
static inline AVX512 __m512i
add_int8_products(__m512i sums, __m512i a, __m512i b)
{
	b = _mm512_mask_sub_epi8(b, _mm512_movepi8_mask(a), _mm512_setzero_si512(), b);
	return _mm512_dpbusd_epi32(sums, _mm512_abs_epi8(a), b);
}

static AVX512 int32_t
int8_dot(const int8_t *a, const int8_t *b, int n)
{
	__m512i even = _mm512_setzero_si512(), odd = even;
	ptrdiff_t i = 0;

	for (; i + 128 <= n; i += 128)
	{
		even = add_int8_products(even, load(a + i, ALL_LANES), load(b + i, ALL_LANES));
		odd = add_int8_products(odd, load(a + i + 64, ALL_LANES), load(b + i + 64, ALL_LANES));
	}
	for (; i < n; i += 64)
		even = add_int8_products(even, load(a + i, first_lanes(n - i)),
								 load(b + i, first_lanes(n - i)));
	return _mm512_reduce_add_epi32(_mm512_add_epi32(even, odd));
}

static inline AVX512 __m512i
add_query_products(__m512i sums, const int16_t *query, const int8_t *code, uint64_t mask)
{
	__m512i words = _mm512_cvtepi8_epi16(_mm256_maskz_loadu_epi8((__mmask32) mask, code));

	return _mm512_dpwssd_epi32(sums, _mm512_maskz_loadu_epi16((__mmask32) mask, query), words);
}

static AVX512 int32_t
query_dot(const int16_t *query, const int8_t *code, int n)
{
	__m512i s0 = _mm512_setzero_si512(), s1 = s0, s2 = s0, s3 = s0;
	ptrdiff_t i = 0;

	for (; i + 128 <= n; i += 128)
	{
		s0 = add_query_products(s0, query + i, code + i, ALL_LANES);
		s1 = add_query_products(s1, query + i + 32, code + i + 32, ALL_LANES);
		s2 = add_query_products(s2, query + i + 64, code + i + 64, ALL_LANES);
		s3 = add_query_products(s3, query + i + 96, code + i + 96, ALL_LANES);
	}
	for (; i < n; i += 32)
		s0 = add_query_products(s0, query + i, code + i, first_lanes(n - i));
	return _mm512_reduce_add_epi32(
		_mm512_add_epi32(_mm512_add_epi32(s0, s1), _mm512_add_epi32(s2, s3)));
}

static ANN_SPECIALIZED AVX512 void
add_four_codes(__m512i *sums, const int16_t *query, const int8_t *codes, size_t stride,
			   uint64_t mask)
{
	ANN_UNROLL
	for (int k = 0; k < 4; k++)
		sums[k] = add_query_products(sums[k], query, codes + k * stride, mask);
}

static AVX512 void
query_dots(const int16_t *query, const int8_t *codes, int n, size_t stride, int count, int32_t *out)
{
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
	{
		__m512i zero = _mm512_setzero_si512();
		__m512i sums[4] = {zero, zero, zero, zero};
		ptrdiff_t i = 0;

		for (; i + 32 <= n; i += 32)
			add_four_codes(sums, query + i, codes + i, stride, ALL_LANES);
		if (i < n)
			add_four_codes(sums, query + i, codes + i, stride, first_lanes(n - i));
		ANN_UNROLL
		for (int k = 0; k < 4; k++)
			out[k] = _mm512_reduce_add_epi32(sums[k]);
	}
	for (int i = 0; i < count; i++)
		out[i] = query_dot(query, codes + i * stride, n);
}

/* Looks up each nibble's count: not every CPU with VNNI has VPOPCNTDQ. */
static inline AVX512 __m512i
add_bit_counts(__m512i sums, __m512i bytes)
{
	__m512i table =
		_mm512_broadcast_i32x4(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
	__m512i nibble = _mm512_set1_epi8(0x0F);
	__m512i low = _mm512_shuffle_epi8(table, _mm512_and_si512(bytes, nibble));
	__m512i high =
		_mm512_shuffle_epi8(table, _mm512_and_si512(_mm512_srli_epi16(bytes, 4), nibble));

	return _mm512_add_epi64(sums,
							_mm512_sad_epu8(_mm512_add_epi8(low, high), _mm512_setzero_si512()));
}

static AVX512 int64_t
hamming(const uint8_t *a, const uint8_t *b, int bytes)
{
	__m512i sums = _mm512_setzero_si512();

	for (ptrdiff_t i = 0; i < bytes; i += 64)
	{
		uint64_t mask = first_lanes(bytes - i);

		sums = add_bit_counts(sums, _mm512_xor_si512(load(a + i, mask), load(b + i, mask)));
	}
	return _mm512_reduce_add_epi64(sums);
}

static AVX512 AnnJaccardCounts
jaccard_counts(const uint8_t *a, const uint8_t *b, int bytes)
{
	__m512i both = _mm512_setzero_si512(), either = both;

	for (ptrdiff_t i = 0; i < bytes; i += 64)
	{
		__m512i bits_a = load(a + i, first_lanes(bytes - i));
		__m512i bits_b = load(b + i, first_lanes(bytes - i));

		both = add_bit_counts(both, _mm512_and_si512(bits_a, bits_b));
		either = add_bit_counts(either, _mm512_or_si512(bits_a, bits_b));
	}
	return (AnnJaccardCounts){_mm512_reduce_add_epi64(both), _mm512_reduce_add_epi64(either)};
}

static AVX512 void
multiply_tile(const int8_t *const *a, const int32_t *start, const int8_t *panels, int stride,
			  int32_t *out, size_t out_stride)
{
	const int8_t *second_panel = panels + (size_t) ANN_PANEL_ROWS * stride;
	__m512i sums[TILE_ROWS][2];

	ANN_UNROLL
	for (int row = 0; row < TILE_ROWS; row++)
		sums[row][0] = sums[row][1] = _mm512_set1_epi32(start[row]);

	for (ptrdiff_t dim = 0; dim < stride; dim += 4)
	{
		__m512i left = _mm512_loadu_si512(panels + dim * ANN_PANEL_ROWS);
		__m512i right = _mm512_loadu_si512(second_panel + dim * ANN_PANEL_ROWS);

		ANN_UNROLL
		for (int row = 0; row < TILE_ROWS; row++)
		{
			__m512i four = _mm512_set1_epi32(ann_four_bytes(a[row] + dim));

			sums[row][0] = _mm512_dpbusd_epi32(sums[row][0], left, four);
			sums[row][1] = _mm512_dpbusd_epi32(sums[row][1], right, four);
		}
	}

	ANN_UNROLL
	for (int row = 0; row < TILE_ROWS; row++)
	{
		_mm512_storeu_si512(out + row * out_stride, sums[row][0]);
		_mm512_storeu_si512(out + row * out_stride + ANN_PANEL_ROWS, sums[row][1]);
	}
}

static void
matmul(const int8_t *a, int a_rows, const void *packed, int b_rows, int stride, int32_t *out,
	   int out_stride)
{
	static const AnnTile tile = {TILE_ROWS, 2 * ANN_PANEL_ROWS, multiply_tile};

	ann_matmul_by_tiles(&tile, a, a_rows, packed, b_rows, stride, out, out_stride);
}

void
ann_simd_use_avx512_integers(AnnKernels *kernels)
{
	kernels->int8_dot = int8_dot;
	kernels->query_dot = query_dot;
	kernels->query_dots = query_dots;
	kernels->hamming = hamming;
	kernels->jaccard_counts = jaccard_counts;
	kernels->matmul = matmul;
}
#endif /* ANN_HAVE_X86 */
