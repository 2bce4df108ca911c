/*
 * avx512_integers.c
 *	  AVX-512 kernels that compute in integers: codes, bit strings, matrices.
 */
#include "simd/matmul.h"
#include "simd/sets.h"
#include "simd/words.h"

#ifdef ANN_HAVE_X86
#include "simd/avx512.h"

#define TILE_ROWS 8

static inline AVX512 __m512i
load(const void *bytes, uint64_t mask)
{
	return _mm512_maskz_loadu_epi8(mask, bytes);
}

/* Adds up the lanes of each of "count" registers, which is one or four. */
static ANN_SPECIALIZED AVX512 void
store_sums(const __m512i *sums, int count, int32_t *out)
{
	if (count == 1)
		*out = _mm512_reduce_add_epi32(sums[0]);
	else
		_mm_storeu_si128((void *) out, add_lanes(sums));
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
		store_sums(sums, 4, out);
	}
	for (int i = 0; i < count; i++)
		out[i] = query_dot(query, codes + i * stride, n);
}

static inline AVX512 __m512i
load_levels(void)
{
	return _mm512_broadcast_i32x4(_mm_loadu_si128((const void *) ann_nibble_levels));
}

static inline AVX512 __m512i
look_up(__m512i table, __m512i bytes, bool high)
{
	bytes = high ? _mm512_srli_epi16(bytes, 4) : bytes;
	return _mm512_shuffle_epi8(table, _mm512_and_si512(bytes, _mm512_set1_epi8(0x0F)));
}

static ANN_SPECIALIZED AVX512 void
add_nibble_codes(__m512i *sums, const int8_t *query, const uint8_t *codes, int bytes, size_t stride,
				 int count, uint64_t mask)
{
	__m512i levels = _mm512_add_epi8(load_levels(), _mm512_set1_epi8(ANN_NIBBLE_BIAS));
	__m512i low = load(query, mask), high = load(query + bytes, mask);

	ANN_UNROLL
	for (int k = 0; k < count; k++)
	{
		__m512i code = load(codes + k * stride, mask);

		sums[k] = _mm512_dpbusd_epi32(sums[k], look_up(levels, code, false), low);
		sums[k] = _mm512_dpbusd_epi32(sums[k], look_up(levels, code, true), high);
	}
}

static ANN_SPECIALIZED AVX512 void
nibble_dots_at_once(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
					int32_t *out)
{
	__m512i zero = _mm512_setzero_si512();
	__m512i sums[4] = {zero, zero, zero, zero};
	ptrdiff_t i = 0;

	for (; i + 64 <= bytes; i += 64)
		add_nibble_codes(sums, query + i, codes + i, bytes, stride, count, ALL_LANES);
	if (i < bytes)
		add_nibble_codes(sums, query + i, codes + i, bytes, stride, count, first_lanes(bytes - i));
	store_sums(sums, count, out);
}

static AVX512 void
nibble_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
			int32_t *out)
{
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
		nibble_dots_at_once(query, codes, bytes, stride, 4, out);
	for (int i = 0; i < count; i++)
		nibble_dots_at_once(query, codes + i * stride, bytes, 0, 1, out + i);
}

static AVX512 int32_t
nibble_dot(const uint8_t *a, const uint8_t *b, int bytes)
{
	__m512i levels = load_levels(), sizes = _mm512_abs_epi8(levels);
	__m512i low = _mm512_setzero_si512(), high = low;

	for (ptrdiff_t i = 0; i < bytes; i += 64)
	{
		/* As in int8_dot, a's signs move over to b. */
		uint64_t mask = first_lanes(bytes - i);
		__m512i left = load(a + i, mask);
		__m512i right = _mm512_xor_si512(load(b + i, mask),
										 _mm512_and_si512(left, _mm512_set1_epi8((char) 0x88)));

		low = _mm512_dpbusd_epi32(low, _mm512_maskz_mov_epi8(mask, look_up(sizes, left, false)),
								  look_up(levels, right, false));
		high = _mm512_dpbusd_epi32(high, _mm512_maskz_mov_epi8(mask, look_up(sizes, left, true)),
								   look_up(levels, right, true));
	}
	return _mm512_reduce_add_epi32(_mm512_add_epi32(low, high));
}

/* Takes "size" bytes of each code, at most eight. */
static ANN_SPECIALIZED AVX512 void
add_bit_codes(__m512i *sums, const int8_t *query, const uint8_t *codes, size_t stride, int count,
			  int size)
{
	__m512i values = load(query, first_lanes(8 * size));

	ANN_UNROLL
	for (int k = 0; k < count; k++)
	{
		uint64_t bits = 0;

		memcpy(&bits, codes + k * stride, size);
		sums[k] =
			_mm512_dpbusd_epi32(sums[k], _mm512_set1_epi8(1), _mm512_maskz_mov_epi8(bits, values));
	}
}

static ANN_SPECIALIZED AVX512 void
bit_dots_at_once(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
				 int32_t *out)
{
	__m512i zero = _mm512_setzero_si512();
	__m512i sums[4] = {zero, zero, zero, zero};
	ptrdiff_t i = 0;

	for (; i + 8 <= bytes; i += 8)
		add_bit_codes(sums, query + 8 * i, codes + i, stride, count, 8);
	for (; i + 4 <= bytes; i += 4)
		add_bit_codes(sums, query + 8 * i, codes + i, stride, count, 4);
	for (; i < bytes; i++)
		add_bit_codes(sums, query + 8 * i, codes + i, stride, count, 1);
	store_sums(sums, count, out);
}

static AVX512 void
bit_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
		 int32_t *out)
{
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
		bit_dots_at_once(query, codes, bytes, stride, 4, out);
	for (int i = 0; i < count; i++)
		bit_dots_at_once(query, codes + i * stride, bytes, 0, 1, out + i);
}

/* Gives each of 16 registers the sums for 16 centroids. */
static ANN_SPECIALIZED AVX512 void
sum_centroid_terms(AnnTerm term, const int16_t *point, const int8_t *centroids, int pairs,
				   __m512i *sums)
{
	ANN_UNROLL
	for (int k = 0; k < 16; k++)
		sums[k] = _mm512_setzero_si512();
	for (int pair = 0; pair < pairs; pair++)
	{
		__m512i two = _mm512_set1_epi32(ann_four_bytes(point + 2 * pair));

		ANN_UNROLL
		for (int k = 0; k < 16; k++, centroids += 32)
		{
			__m512i words = _mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *) centroids));
			__m512i difference = _mm512_sub_epi16(words, two);

			sums[k] = term == ANN_TERM_PRODUCT
						  ? _mm512_dpwssd_epi32(sums[k], words, two)
						  : _mm512_dpwssd_epi32(sums[k], difference, difference);
		}
	}
}

static AVX512 int32_t
nearest_centroid(const int16_t *point, const int8_t *centroids, int pairs)
{
	__m512i numbers = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
	__m512i least = _mm512_set1_epi32(INT32_MAX);
	__m512i sums[16];

	sum_centroid_terms(ANN_TERM_SQUARED_DIFFERENCE, point, centroids, pairs, sums);
	ANN_UNROLL
	for (int k = 0; k < 16; k++)
		least = _mm512_min_epi32(
			least, _mm512_or_si512(_mm512_slli_epi32(sums[k], 8), _mm512_set1_epi32(16 * k)));
	return _mm512_reduce_min_epi32(_mm512_or_si512(least, numbers));
}

static AVX512 void
centroid_dots(const int16_t *query, const int8_t *centroids, int pairs, int16_t *out)
{
	__m512i half = _mm512_set1_epi32(1 << (ANN_CENTROID_SHIFT - 1));
	__m512i sums[16];

	sum_centroid_terms(ANN_TERM_PRODUCT, query, centroids, pairs, sums);
	ANN_UNROLL
	for (int k = 0; k < 16; k++)
		_mm256_storeu_si256((void *) (out + 16 * k),
							_mm512_cvtsepi32_epi16(_mm512_srai_epi32(
								_mm512_add_epi32(sums[k], half), ANN_CENTROID_SHIFT)));
}

/* Looks up each nibble's count: not every CPU with VNNI has VPOPCNTDQ. */
static inline AVX512 __m512i
add_bit_counts(__m512i sums, __m512i bytes)
{
	__m512i table =
		_mm512_broadcast_i32x4(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
	__m512i low = look_up(table, bytes, false);
	__m512i high = look_up(table, bytes, true);

	return _mm512_add_epi64(sums,
							_mm512_sad_epu8(_mm512_add_epi8(low, high), _mm512_setzero_si512()));
}

static AVX512 int64_t
hamming(const uint8_t *a, const uint8_t *b, int bytes)
{
	__m512i sums = _mm512_setzero_si512();

	if (bytes <= ANN_SHORT_BYTES)
		return hamming_by_words(a, b, bytes);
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

	if (bytes <= ANN_SHORT_BYTES)
		return jaccard_counts_by_words(a, b, bytes);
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
#endif /* ANN_HAVE_X86 */
