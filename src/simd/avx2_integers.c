/*
 * avx2_integers.c
 *	  AVX2 kernels that compute in integers: codes, bit strings, matrices.
 */
#include "simd/matmul.h"
#include "simd/sets.h"
#include "simd/words.h"

#ifdef ANN_HAVE_X86
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))

#define TILE_ROWS 4

/* GCC copies an accumulator in every round of a loop unless its type says what its lanes are. */
typedef int16_t Int16Lanes __attribute__((vector_size(32)));

static inline AVX2 __m256i
load(const void *bytes)
{
	return _mm256_loadu_si256((const __m256i_u *) bytes);
}

/* The "count" bytes before "end", after zeros.  The whole 32 must be readable. */
static inline AVX2 __m256i
load_tail(const void *end, int count)
{
	__m256i from_end = _mm256_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17,
									   18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31);

	return _mm256_and_si256(load((const char *) end - 32),
							_mm256_cmpgt_epi8(_mm256_set1_epi8((char) count), from_end));
}

static inline AVX2 __m128i
add_halves(__m256i sums)
{
	return _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));
}

static inline AVX2 int32_t
sum_lanes(__m256i sums)
{
	__m128i four = add_halves(sums);
	__m128i two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));

	return _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_srli_epi64(two, 32)));
}

/* Adds up the lanes of each of "count" registers, which is one or four. */
static ANN_SPECIALIZED AVX2 void
store_sums(const __m256i *sums, int count, int32_t *out)
{
	if (count == 1)
		*out = sum_lanes(sums[0]);
	else
		_mm_storeu_si128((__m128i_u *) out,
						 add_halves(_mm256_hadd_epi32(_mm256_hadd_epi32(sums[0], sums[1]),
													  _mm256_hadd_epi32(sums[2], sums[3]))));
}

static inline AVX2 __m256i
add_pairs(__m256i sums, __m256i words)
{
	return _mm256_add_epi32(sums, _mm256_madd_epi16(words, _mm256_set1_epi16(1)));
}

/* The instruction wants one side unsigned, so a's signs move over to b. */
static inline AVX2 __m256i
add_int8_products(__m256i sums, __m256i a, __m256i b)
{
	return add_pairs(sums, _mm256_maddubs_epi16(_mm256_abs_epi8(a), _mm256_sign_epi8(b, a)));
}

static AVX2 int32_t
int8_dot(const int8_t *a, const int8_t *b, int n)
{
	__m256i even = _mm256_setzero_si256(), odd = even;
	ptrdiff_t i = 0;

	if (n < 32)
		return ann_portable_kernels.int8_dot(a, b, n);
	for (; i + 64 <= n; i += 64)
	{
		even = add_int8_products(even, load(a + i), load(b + i));
		odd = add_int8_products(odd, load(a + i + 32), load(b + i + 32));
	}
	if (i + 32 <= n)
		even = add_int8_products(even, load(a + i), load(b + i));
	if (n % 32 != 0)
		odd = add_int8_products(odd, load_tail(a + n, n % 32), load(b + n - 32));
	return sum_lanes(_mm256_add_epi32(even, odd));
}

static inline AVX2 __m256i
add_query_products(__m256i sums, __m256i query, const int8_t *code)
{
	__m256i words = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i_u *) code));

	return _mm256_add_epi32(sums, _mm256_madd_epi16(query, words));
}

static AVX2 int32_t
query_dot(const int16_t *query, const int8_t *code, int n)
{
	__m256i even = _mm256_setzero_si256(), odd = even;
	ptrdiff_t i = 0;

	for (; i + 64 <= n; i += 64)
	{
		even = add_query_products(even, load(query + i), code + i);
		odd = add_query_products(odd, load(query + i + 16), code + i + 16);
		even = add_query_products(even, load(query + i + 32), code + i + 32);
		odd = add_query_products(odd, load(query + i + 48), code + i + 48);
	}
	for (; i + 16 <= n; i += 16)
		even = add_query_products(even, load(query + i), code + i);
	if (i < n)
		odd = add_query_products(odd, load_tail(query + n, n % 16 * 2), code + n - 16);
	return sum_lanes(_mm256_add_epi32(even, odd));
}

static ANN_SPECIALIZED AVX2 void
add_four_codes(__m256i *sums, __m256i query, const int8_t *codes, size_t stride)
{
	ANN_UNROLL
	for (int k = 0; k < 4; k++)
		sums[k] = add_query_products(sums[k], query, codes + k * stride);
}

static AVX2 void
query_dots(const int16_t *query, const int8_t *codes, int n, size_t stride, int count, int32_t *out)
{
	if (n < 16)
	{
		ann_portable_kernels.query_dots(query, codes, n, stride, count, out);
		return;
	}
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
	{
		__m256i zero = _mm256_setzero_si256();
		__m256i sums[4] = {zero, zero, zero, zero};

		for (ptrdiff_t i = 0; i + 16 <= n; i += 16)
			add_four_codes(sums, load(query + i), codes + i, stride);
		if (n % 16 != 0)
			add_four_codes(sums, load_tail(query + n, n % 16 * 2), codes + n - 16, stride);
		store_sums(sums, 4, out);
	}
	for (int i = 0; i < count; i++)
		out[i] = query_dot(query, codes + i * stride, n);
}

static inline AVX2 __m256i
load_levels(void)
{
	return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i_u *) ann_nibble_levels));
}

static inline AVX2 __m256i
look_up(__m256i table, __m256i bytes, bool high)
{
	bytes = high ? _mm256_srli_epi16(bytes, 4) : bytes;
	return _mm256_shuffle_epi8(table, _mm256_and_si256(bytes, _mm256_set1_epi8(0x0F)));
}

static ANN_SPECIALIZED AVX2 void
add_nibble_codes(__m256i *sums, __m256i low, __m256i high, const uint8_t *codes, size_t stride,
				 int count)
{
	__m256i levels = _mm256_add_epi8(load_levels(), _mm256_set1_epi8(ANN_NIBBLE_BIAS));

	ANN_UNROLL
	for (int k = 0; k < count; k++)
	{
		__m256i code = load(codes + k * stride);

		sums[k] = add_pairs(sums[k], _mm256_maddubs_epi16(look_up(levels, code, false), low));
		sums[k] = add_pairs(sums[k], _mm256_maddubs_epi16(look_up(levels, code, true), high));
	}
}

static ANN_SPECIALIZED AVX2 void
nibble_dots_at_once(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
					int32_t *out)
{
	__m256i zero = _mm256_setzero_si256();
	__m256i sums[4] = {zero, zero, zero, zero};

	for (ptrdiff_t i = 0; i + 32 <= bytes; i += 32)
		add_nibble_codes(sums, load(query + i), load(query + bytes + i), codes + i, stride, count);
	if (bytes % 32 != 0)
		add_nibble_codes(sums, load_tail(query + bytes, bytes % 32),
						 load_tail(query + 2 * bytes, bytes % 32), codes + bytes - 32, stride,
						 count);
	store_sums(sums, count, out);
}

static AVX2 void
nibble_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
			int32_t *out)
{
	if (bytes < 32)
	{
		ann_portable_kernels.nibble_dots(query, codes, bytes, stride, count, out);
		return;
	}
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
		nibble_dots_at_once(query, codes, bytes, stride, 4, out);
	for (int i = 0; i < count; i++)
		nibble_dots_at_once(query, codes + i * stride, bytes, 0, 1, out + i);
}

/* As in int8_dot, a's signs move over to b.  Four products fit an int16. */
static inline AVX2 __m256i
nibble_products(__m256i a, __m256i b)
{
	__m256i levels = load_levels(), sizes = _mm256_abs_epi8(levels);

	b = _mm256_xor_si256(b, _mm256_and_si256(a, _mm256_set1_epi8((char) 0x88)));
	return _mm256_add_epi16(
		_mm256_maddubs_epi16(look_up(sizes, a, false), look_up(levels, b, false)),
		_mm256_maddubs_epi16(look_up(sizes, a, true), look_up(levels, b, true)));
}

static AVX2 int32_t
nibble_dot(const uint8_t *a, const uint8_t *b, int bytes)
{
	__m256i sums = _mm256_setzero_si256();
	int i = 0;

	for (; i + 32 <= bytes; i += 32)
		sums = add_pairs(sums, nibble_products(load(a + i), load(b + i)));
	return sum_lanes(sums) +
		   (i < bytes ? ann_portable_kernels.nibble_dot(a + i, b + i, bytes - i) : 0);
}

/* A byte of 0 or 1 for each of 32 bits. */
static inline AVX2 __m256i
spread_bits(const uint8_t *bits)
{
	__m256i source =
		_mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
	__m256i bytes = _mm256_shuffle_epi8(_mm256_set1_epi32(ann_four_bytes(bits)), source);
	__m256i own_bit = _mm256_set1_epi64x((int64_t) UINT64_C(0x8040201008040201));

	return _mm256_min_epu8(_mm256_and_si256(bytes, own_bit), _mm256_set1_epi8(1));
}

static ANN_SPECIALIZED AVX2 void
bit_dots_at_once(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
				 int32_t *out)
{
	__m256i zero = _mm256_setzero_si256();
	__m256i sums[4] = {zero, zero, zero, zero};
	int32_t rest[4];
	int i = 0;

	for (; i + 4 <= bytes; i += 4, query += 32)
	{
		ANN_UNROLL
		for (int k = 0; k < count; k++)
			sums[k] = add_pairs(
				sums[k], _mm256_maddubs_epi16(spread_bits(codes + k * stride + i), load(query)));
	}
	store_sums(sums, count, out);
	if (i == bytes)
		return;
	ann_portable_kernels.bit_dots(query, codes + i, bytes - i, stride, count, rest);
	for (int k = 0; k < count; k++)
		out[k] += rest[k];
}

static AVX2 void
bit_dots(const int8_t *query, const uint8_t *codes, int bytes, size_t stride, int count,
		 int32_t *out)
{
	for (; count >= 4; count -= 4, codes += 4 * stride, out += 4)
		bit_dots_at_once(query, codes, bytes, stride, 4, out);
	for (int i = 0; i < count; i++)
		bit_dots_at_once(query, codes + i * stride, bytes, 0, 1, out + i);
}

/* Gives each of 8 registers the sums for 8 centroids. */
static ANN_SPECIALIZED AVX2 void
sum_centroid_terms(AnnTerm term, const int16_t *point, const int8_t *centroids, int pairs,
				   __m256i *sums)
{
	ANN_UNROLL
	for (int k = 0; k < 8; k++)
		sums[k] = _mm256_setzero_si256();
	for (int pair = 0; pair < pairs; pair++, centroids += 2 * ANN_CENTROIDS)
	{
		__m256i two = _mm256_set1_epi32(ann_four_bytes(point + 2 * pair));

		ANN_UNROLL
		for (int k = 0; k < 8; k++)
		{
			__m256i words =
				_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i_u *) (centroids + 16 * k)));
			__m256i difference = _mm256_sub_epi16(words, two);

			sums[k] = _mm256_add_epi32(sums[k], term == ANN_TERM_PRODUCT
													? _mm256_madd_epi16(words, two)
													: _mm256_madd_epi16(difference, difference));
		}
	}
}

static AVX2 int32_t
nearest_centroid(const int16_t *point, const int8_t *centroids, int pairs)
{
	__m256i numbers = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
	__m256i least = _mm256_set1_epi32(INT32_MAX);
	__m256i sums[8];
	__m128i four;

	for (int first = 0; first < ANN_CENTROIDS; first += 64)
	{
		sum_centroid_terms(ANN_TERM_SQUARED_DIFFERENCE, point, centroids + 2 * first, pairs, sums);
		ANN_UNROLL
		for (int k = 0; k < 8; k++)
		{
			least =
				_mm256_min_epi32(least, _mm256_or_si256(_mm256_slli_epi32(sums[k], 8), numbers));
			numbers = _mm256_add_epi32(numbers, _mm256_set1_epi32(8));
		}
	}
	four = _mm_min_epi32(_mm256_castsi256_si128(least), _mm256_extracti128_si256(least, 1));
	four = _mm_min_epi32(four, _mm_unpackhi_epi64(four, four));
	return _mm_cvtsi128_si32(_mm_min_epi32(four, _mm_srli_epi64(four, 32)));
}

static AVX2 void
centroid_dots(const int16_t *query, const int8_t *centroids, int pairs, int16_t *out)
{
	__m256i half = _mm256_set1_epi32(1 << (ANN_CENTROID_SHIFT - 1));
	__m256i sums[8];

	for (int first = 0; first < ANN_CENTROIDS; first += 64)
	{
		sum_centroid_terms(ANN_TERM_PRODUCT, query, centroids + 2 * first, pairs, sums);
		ANN_UNROLL
		for (int k = 0; k < 8; k++)
			sums[k] = _mm256_srai_epi32(_mm256_add_epi32(sums[k], half), ANN_CENTROID_SHIFT);
		ANN_UNROLL
		for (int k = 0; k < 8; k += 2, out += 16)
			_mm256_storeu_si256(
				(__m256i_u *) out,
				_mm256_permute4x64_epi64(_mm256_packs_epi32(sums[k], sums[k + 1]), 0xD8));
	}
}

/* Looks up each nibble's count, and adds those of each eight bytes to a lane. */
static inline AVX2 __m256i
add_bit_counts(__m256i sums, __m256i bytes)
{
	__m256i table =
		_mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
	__m256i low = look_up(table, bytes, false);
	__m256i high = look_up(table, bytes, true);

	return _mm256_add_epi64(sums,
							_mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256()));
}

static inline AVX2 int64_t
sum_wide_lanes(__m256i sums)
{
	__m128i two = _mm_add_epi64(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1));

	return _mm_cvtsi128_si64(_mm_add_epi64(two, _mm_unpackhi_epi64(two, two)));
}

static inline AVX2 __m256i
load_bits(const uint8_t *bits, int i, int bytes)
{
	return i + 32 <= bytes ? load(bits + i) : load_tail(bits + bytes, bytes - i);
}

static AVX2 int64_t
hamming(const uint8_t *a, const uint8_t *b, int bytes)
{
	__m256i sums = _mm256_setzero_si256();

	if (bytes <= ANN_SHORT_BYTES)
		return hamming_by_words(a, b, bytes);
	for (int i = 0; i < bytes; i += 32)
		sums =
			add_bit_counts(sums, _mm256_xor_si256(load_bits(a, i, bytes), load_bits(b, i, bytes)));
	return sum_wide_lanes(sums);
}

static AVX2 AnnJaccardCounts
jaccard_counts(const uint8_t *a, const uint8_t *b, int bytes)
{
	__m256i both = _mm256_setzero_si256(), either = both;

	if (bytes <= ANN_SHORT_BYTES)
		return jaccard_counts_by_words(a, b, bytes);
	for (int i = 0; i < bytes; i += 32)
	{
		__m256i bits_a = load_bits(a, i, bytes);
		__m256i bits_b = load_bits(b, i, bytes);

		both = add_bit_counts(both, _mm256_and_si256(bits_a, bits_b));
		either = add_bit_counts(either, _mm256_or_si256(bits_a, bits_b));
	}
	return (AnnJaccardCounts){sum_wide_lanes(both), sum_wide_lanes(either)};
}

static AVX2 void
multiply_tile(const int8_t *const *a, const int32_t *start, const int8_t *panel, int stride,
			  int32_t *out, size_t out_stride)
{
	__m256i sums[TILE_ROWS][2];

	ANN_UNROLL
	for (int row = 0; row < TILE_ROWS; row++)
		sums[row][0] = sums[row][1] = _mm256_set1_epi32(start[row]);

	for (ptrdiff_t first = 0; first < stride; first += ANN_MATMUL_STRIDE_UNIT)
	{
		/* The products of one unit add up in int16s, so widening is rare. */
		Int16Lanes run[TILE_ROWS][2] = {0};

		for (ptrdiff_t dim = first; dim < first + ANN_MATMUL_STRIDE_UNIT; dim += 4, panel += 64)
		{
			__m256i left = load(panel);
			__m256i right = load(panel + 32);

			ANN_UNROLL
			for (int row = 0; row < TILE_ROWS; row++)
			{
				__m256i four = _mm256_set1_epi32(ann_four_bytes(a[row] + dim));

				run[row][0] += (Int16Lanes) _mm256_maddubs_epi16(left, four);
				run[row][1] += (Int16Lanes) _mm256_maddubs_epi16(right, four);
			}
		}
		ANN_UNROLL
		for (int row = 0; row < TILE_ROWS; row++)
		{
			sums[row][0] = add_pairs(sums[row][0], (__m256i) run[row][0]);
			sums[row][1] = add_pairs(sums[row][1], (__m256i) run[row][1]);
		}
	}

	ANN_UNROLL
	for (int row = 0; row < TILE_ROWS; row++)
	{
		_mm256_storeu_si256((__m256i_u *) (out + row * out_stride), sums[row][0]);
		_mm256_storeu_si256((__m256i_u *) (out + row * out_stride + 8), sums[row][1]);
	}
}

static void
matmul(const int8_t *a, int a_rows, const void *packed, int b_rows, int stride, int32_t *out,
	   int out_stride)
{
	static const AnnTile tile = {TILE_ROWS, ANN_PANEL_ROWS, multiply_tile};

	ann_matmul_by_tiles(&tile, a, a_rows, packed, b_rows, stride, out, out_stride);
}

void
ann_simd_use_avx2_integers(AnnKernels *kernels)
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
