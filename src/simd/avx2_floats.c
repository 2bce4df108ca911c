/*
 * avx2_floats.c
 *	  AVX2 kernels that compute in floats: distances, conversions, rotation.
 */
#include "simd/sets.h"

#ifdef ANN_HAVE_X86
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma,f16c")))

/* Elements i to i + 7. */
static ANN_SPECIALIZED AVX2 __m256
load(AnnOperand operand, ptrdiff_t i)
{
	const uint16_t *halves = operand.values;
	const int8_t *bytes = operand.values;
	__m256i integers;

	if (operand.element == ANN_ELEMENT_FLOAT)
		return _mm256_loadu_ps((const float *) operand.values + i);
	if (operand.element == ANN_ELEMENT_HALF)
		return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i_u *) (halves + i)));
	integers = _mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i_u *) (bytes + i)));
	return _mm256_mul_ps(_mm256_cvtepi32_ps(integers), _mm256_set1_ps(operand.scale));
}

/* The last n % 8 of at least eight elements, and zeros. */
static ANN_SPECIALIZED AVX2 __m256
load_tail(AnnOperand operand, int n)
{
	__m256i wanted =
		_mm256_cmpgt_epi32(_mm256_set1_epi32(n % 8), _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));

	return _mm256_and_ps(load(operand, n - 8), _mm256_castsi256_ps(wanted));
}

static inline AVX2 __m256
absolute(__m256 values)
{
	return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), values);
}

static inline AVX2 float
sum_lanes(__m256 sums)
{
	__m128 four = _mm_add_ps(_mm256_castps256_ps128(sums), _mm256_extractf128_ps(sums, 1));
	__m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));

	return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

static ANN_SPECIALIZED AVX2 __m256
add_term(AnnTerm term, __m256 sums, __m256 a, __m256 b)
{
	__m256 difference = _mm256_sub_ps(a, b);

	if (term == ANN_TERM_PRODUCT)
		return _mm256_fmadd_ps(a, b, sums);
	if (term == ANN_TERM_SQUARED_DIFFERENCE)
		return _mm256_fmadd_ps(difference, difference, sums);
	return _mm256_add_ps(sums, absolute(difference));
}

/* n is at least 8, as it is for sum_cosine(). */
static ANN_SPECIALIZED AVX2 float
sum_terms(AnnTerm term, AnnOperand a, AnnOperand b, int n)
{
	__m256 s0 = _mm256_setzero_ps(), s1 = s0, s2 = s0, s3 = s0;
	ptrdiff_t i = 0;

	for (; i + 32 <= n; i += 32)
	{
		s0 = add_term(term, s0, load(a, i), load(b, i));
		s1 = add_term(term, s1, load(a, i + 8), load(b, i + 8));
		s2 = add_term(term, s2, load(a, i + 16), load(b, i + 16));
		s3 = add_term(term, s3, load(a, i + 24), load(b, i + 24));
	}
	for (; i + 8 <= n; i += 8)
		s0 = add_term(term, s0, load(a, i), load(b, i));
	if (i < n)
		s1 = add_term(term, s1, load_tail(a, n), load_tail(b, n));
	return sum_lanes(_mm256_add_ps(_mm256_add_ps(s0, s1), _mm256_add_ps(s2, s3)));
}

typedef struct CosineLanes
{
	__m256 dot;
	__m256 square_a;
	__m256 square_b;
} CosineLanes;

static ANN_SPECIALIZED AVX2 void
add_cosine_terms(CosineLanes *sums, __m256 a, __m256 b)
{
	sums->dot = _mm256_fmadd_ps(a, b, sums->dot);
	sums->square_a = _mm256_fmadd_ps(a, a, sums->square_a);
	sums->square_b = _mm256_fmadd_ps(b, b, sums->square_b);
}

static ANN_SPECIALIZED AVX2 AnnCosineSums
sum_cosine(AnnOperand a, AnnOperand b, int n)
{
	__m256 zero = _mm256_setzero_ps();
	CosineLanes even = {zero, zero, zero}, odd = even;
	ptrdiff_t i = 0;

	for (; i + 16 <= n; i += 16)
	{
		add_cosine_terms(&even, load(a, i), load(b, i));
		add_cosine_terms(&odd, load(a, i + 8), load(b, i + 8));
	}
	if (i + 8 <= n)
		add_cosine_terms(&even, load(a, i), load(b, i));
	if (n % 8 != 0)
		add_cosine_terms(&odd, load_tail(a, n), load_tail(b, n));
	return (AnnCosineSums){sum_lanes(_mm256_add_ps(even.dot, odd.dot)),
						   sum_lanes(_mm256_add_ps(even.square_a, odd.square_a)),
						   sum_lanes(_mm256_add_ps(even.square_b, odd.square_b))};
}

static AVX2 float
l2_squared(const float *a, const float *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.l2_squared(a, b, n);
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static AVX2 float
dot(const float *a, const float *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.dot(a, b, n);
	return sum_terms(ANN_TERM_PRODUCT, ann_floats(a), ann_floats(b), n);
}

static AVX2 float
l1(const float *a, const float *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.l1(a, b, n);
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static AVX2 AnnCosineSums
cosine(const float *a, const float *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.cosine(a, b, n);
	return sum_cosine(ann_floats(a), ann_floats(b), n);
}

static AVX2 float
half_l2_squared(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.half_l2_squared(a, b, n);
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static AVX2 float
half_dot(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.half_dot(a, b, n);
	return sum_terms(ANN_TERM_PRODUCT, ann_halves(a), ann_halves(b), n);
}

static AVX2 float
half_l1(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.half_l1(a, b, n);
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static AVX2 AnnCosineSums
half_cosine(const uint16_t *a, const uint16_t *b, int n)
{
	if (n < 8)
		return ann_portable_kernels.half_cosine(a, b, n);
	return sum_cosine(ann_halves(a), ann_halves(b), n);
}

static AVX2 float
query_l1(const float *query, const int8_t *code, float scale, int n)
{
	if (n < 8)
		return ann_portable_kernels.query_l1(query, code, scale, n);
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(query), ann_scaled_int8s(code, scale),
					 n);
}

static AVX2 void
half_to_float(const uint16_t *halves, float *floats, int n)
{
	int i = 0;

	for (; i + 8 <= n; i += 8)
		_mm256_storeu_ps(floats + i, load(ann_halves(halves), i));
	ann_portable_kernels.half_to_float(halves + i, floats + i, n - i);
}

static AVX2 void
float_to_half(const float *floats, uint16_t *halves, int n)
{
	int i = 0;

	for (; i + 8 <= n; i += 8)
		_mm_storeu_si128((__m128i_u *) (halves + i),
						 _mm256_cvtps_ph(_mm256_loadu_ps(floats + i), _MM_FROUND_TO_NEAREST_INT));
	ann_portable_kernels.float_to_half(floats + i, halves + i, n - i);
}

static AVX2 void
int8_to_float(const int8_t *code, float scale, float *out, int n)
{
	int i = 0;

	for (; i + 8 <= n; i += 8)
		_mm256_storeu_ps(out + i, load(ann_scaled_int8s(code, scale), i));
	ann_portable_kernels.int8_to_float(code + i, scale, out + i, n - i);
}

static inline AVX2 __m256
load_centred(const float *values, const float *mean, int i)
{
	__m256 loaded = _mm256_loadu_ps(values + i);

	return mean ? _mm256_sub_ps(loaded, _mm256_loadu_ps(mean + i)) : loaded;
}

/* Where a block of 16 starts: the last overlaps the one before, if it must. */
static inline int
block_start(int i, int n)
{
	return i + 16 <= n ? i : n - 16;
}

static AVX2 float
max_abs(const float *values, const float *mean, int n)
{
	__m256 low = _mm256_setzero_ps(), high = low;
	float lanes[8];

	if (n < 16)
		return ann_portable_kernels.max_abs(values, mean, n);

	/* Given a NaN, the instruction returns its second operand. */
	for (int i = 0; i < n; i += 16)
	{
		low = _mm256_max_ps(absolute(load_centred(values, mean, block_start(i, n))), low);
		high = _mm256_max_ps(absolute(load_centred(values, mean, block_start(i, n) + 8)), high);
	}
	_mm256_storeu_ps(lanes, _mm256_max_ps(low, high));
	return ann_portable_kernels.max_abs(lanes, NULL, 8);
}

static inline AVX2 __m256i
round_within(__m256 values, float scale, float limit)
{
	values = _mm256_max_ps(_mm256_mul_ps(values, _mm256_set1_ps(scale)), _mm256_set1_ps(-limit));
	return _mm256_cvtps_epi32(_mm256_min_ps(values, _mm256_set1_ps(limit)));
}

/* Sixteen values as int16s. */
static inline AVX2 __m256i
round_block(const float *values, const float *mean, int i, float scale, float limit)
{
	__m256i low = round_within(load_centred(values, mean, i), scale, limit);
	__m256i high = round_within(load_centred(values, mean, i + 8), scale, limit);

	return _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), _MM_SHUFFLE(3, 1, 2, 0));
}

static AVX2 void
round_to_int8(const float *values, const float *mean, float scale, int limit, int8_t *out, int n)
{
	if (n < 16)
	{
		ann_portable_kernels.round_to_int8(values, mean, scale, limit, out, n);
		return;
	}
	for (int i = 0; i < n; i += 16)
	{
		__m256i words = round_block(values, mean, block_start(i, n), scale, (float) limit);

		_mm_storeu_si128(
			(__m128i_u *) (out + block_start(i, n)),
			_mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
	}
}

static AVX2 void
round_to_int16(const float *values, float scale, int16_t *out, int n)
{
	int i = 0;

	for (; i + 16 <= n; i += 16)
		_mm256_storeu_si256((__m256i_u *) (out + i),
							round_block(values, NULL, i, scale, INT16_MAX));
	ann_portable_kernels.round_to_int16(values + i, scale, out + i, n - i);
}

static AVX2 void
flip_signs(float *values, int n, uint64_t seed)
{
	__m256i to_sign_bit = _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24);

	if (n % 64 != 0)
	{
		ann_portable_kernels.flip_signs(values, n, seed);
		return;
	}
	for (int word = 0; word < n / 64; word++)
	{
		uint64_t bits = ann_sign_bits(seed, word);

		ANN_UNROLL
		for (int k = 0; k < 64; k += 8, values += 8)
		{
			__m256i half_word = _mm256_set1_epi32((int) (bits >> (k & 32)));
			__m256i shifts = _mm256_sub_epi32(to_sign_bit, _mm256_set1_epi32(k % 32));
			__m256 signs = _mm256_and_ps(_mm256_castsi256_ps(_mm256_sllv_epi32(half_word, shifts)),
										 _mm256_set1_ps(-0.0F));

			_mm256_storeu_ps(values, _mm256_xor_ps(_mm256_loadu_ps(values), signs));
		}
	}
}

/* A product with +-1 is exact, so each stage rounds as the portable one does. */
static inline AVX2 __m256
hadamard_lanes(__m256 v)
{
	v = _mm256_fmadd_ps(v, _mm256_setr_ps(1, -1, 1, -1, 1, -1, 1, -1), _mm256_permute_ps(v, 0xB1));
	v = _mm256_fmadd_ps(v, _mm256_setr_ps(1, 1, -1, -1, 1, 1, -1, -1), _mm256_permute_ps(v, 0x4E));
	return _mm256_fmadd_ps(v, _mm256_setr_ps(1, 1, 1, 1, -1, -1, -1, -1),
						   _mm256_permute2f128_ps(v, v, 1));
}

#define HADAMARD_TARGET AVX2
#define HADAMARD_REGISTER __m256
#include "simd/hadamard.h"

void
ann_simd_use_avx2_floats(AnnKernels *kernels)
{
	kernels->l2_squared = l2_squared;
	kernels->dot = dot;
	kernels->l1 = l1;
	kernels->cosine = cosine;
	kernels->half_l2_squared = half_l2_squared;
	kernels->half_dot = half_dot;
	kernels->half_l1 = half_l1;
	kernels->half_cosine = half_cosine;
	kernels->query_l1 = query_l1;
	kernels->half_to_float = half_to_float;
	kernels->float_to_half = float_to_half;
	kernels->int8_to_float = int8_to_float;
	kernels->max_abs = max_abs;
	kernels->round_to_int8 = round_to_int8;
	kernels->round_to_int16 = round_to_int16;
	kernels->flip_signs = flip_signs;
	kernels->hadamard = hadamard;
}
#endif /* ANN_HAVE_X86 */
