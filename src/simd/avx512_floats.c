/*
 * avx512_floats.c
 *	  AVX-512 kernels that compute in floats: distances, conversions, rotation.
 */
#include "simd/sets.h"

#ifdef ANN_HAVE_X86
#include "simd/avx512.h"

/* Those of elements i to i + 15 that the mask names, and zeros. */
static ANN_SPECIALIZED AVX512 __m512
load(AnnOperand operand, ptrdiff_t i, uint64_t mask)
{
	__mmask16 lanes = (__mmask16) mask;
	__m512i integers;

	if (operand.element == ANN_ELEMENT_FLOAT)
		return _mm512_maskz_loadu_ps(lanes, (const float *) operand.values + i);
	if (operand.element == ANN_ELEMENT_HALF)
		return _mm512_cvtph_ps(
			_mm256_maskz_loadu_epi16(lanes, (const uint16_t *) operand.values + i));
	integers =
		_mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(lanes, (const int8_t *) operand.values + i));
	return _mm512_mul_ps(_mm512_cvtepi32_ps(integers), _mm512_set1_ps(operand.scale));
}

static ANN_SPECIALIZED AVX512 __m512
add_term(AnnTerm term, __m512 sums, __m512 a, __m512 b)
{
	__m512 difference = _mm512_sub_ps(a, b);

	if (term == ANN_TERM_PRODUCT)
		return _mm512_fmadd_ps(a, b, sums);
	if (term == ANN_TERM_SQUARED_DIFFERENCE)
		return _mm512_fmadd_ps(difference, difference, sums);
	return _mm512_add_ps(sums, _mm512_abs_ps(difference));
}

static ANN_SPECIALIZED AVX512 float
sum_terms(AnnTerm term, AnnOperand a, AnnOperand b, int n)
{
	__m512 s0 = _mm512_setzero_ps(), s1 = s0, s2 = s0, s3 = s0;
	ptrdiff_t i = 0;

	for (; i + 64 <= n; i += 64)
	{
		s0 = add_term(term, s0, load(a, i, ALL_LANES), load(b, i, ALL_LANES));
		s1 = add_term(term, s1, load(a, i + 16, ALL_LANES), load(b, i + 16, ALL_LANES));
		s2 = add_term(term, s2, load(a, i + 32, ALL_LANES), load(b, i + 32, ALL_LANES));
		s3 = add_term(term, s3, load(a, i + 48, ALL_LANES), load(b, i + 48, ALL_LANES));
	}
	for (; i < n; i += 16)
		s0 = add_term(term, s0, load(a, i, first_lanes(n - i)), load(b, i, first_lanes(n - i)));
	return _mm512_reduce_add_ps(_mm512_add_ps(_mm512_add_ps(s0, s1), _mm512_add_ps(s2, s3)));
}

typedef struct CosineLanes
{
	__m512 dot;
	__m512 square_a;
	__m512 square_b;
} CosineLanes;

static ANN_SPECIALIZED AVX512 void
add_cosine_terms(CosineLanes *sums, __m512 a, __m512 b)
{
	sums->dot = _mm512_fmadd_ps(a, b, sums->dot);
	sums->square_a = _mm512_fmadd_ps(a, a, sums->square_a);
	sums->square_b = _mm512_fmadd_ps(b, b, sums->square_b);
}

static ANN_SPECIALIZED AVX512 AnnCosineSums
sum_cosine(AnnOperand a, AnnOperand b, int n)
{
	__m512 zero = _mm512_setzero_ps();
	CosineLanes even = {zero, zero, zero}, odd = even;
	ptrdiff_t i = 0;

	for (; i + 32 <= n; i += 32)
	{
		add_cosine_terms(&even, load(a, i, ALL_LANES), load(b, i, ALL_LANES));
		add_cosine_terms(&odd, load(a, i + 16, ALL_LANES), load(b, i + 16, ALL_LANES));
	}
	for (; i < n; i += 16)
		add_cosine_terms(&even, load(a, i, first_lanes(n - i)), load(b, i, first_lanes(n - i)));
	return (AnnCosineSums){_mm512_reduce_add_ps(_mm512_add_ps(even.dot, odd.dot)),
						   _mm512_reduce_add_ps(_mm512_add_ps(even.square_a, odd.square_a)),
						   _mm512_reduce_add_ps(_mm512_add_ps(even.square_b, odd.square_b))};
}

static AVX512 float
l2_squared(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static AVX512 float
dot(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_PRODUCT, ann_floats(a), ann_floats(b), n);
}

static AVX512 float
l1(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(a), ann_floats(b), n);
}

static AVX512 AnnCosineSums
cosine(const float *a, const float *b, int n)
{
	return sum_cosine(ann_floats(a), ann_floats(b), n);
}

static AVX512 float
half_l2_squared(const uint16_t *a, const uint16_t *b, int n)
{
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static AVX512 float
half_dot(const uint16_t *a, const uint16_t *b, int n)
{
	return sum_terms(ANN_TERM_PRODUCT, ann_halves(a), ann_halves(b), n);
}

static AVX512 float
half_l1(const uint16_t *a, const uint16_t *b, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_halves(a), ann_halves(b), n);
}

static AVX512 AnnCosineSums
half_cosine(const uint16_t *a, const uint16_t *b, int n)
{
	return sum_cosine(ann_halves(a), ann_halves(b), n);
}

static AVX512 float
query_l1(const float *query, const int8_t *code, float scale, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, ann_floats(query), ann_scaled_int8s(code, scale),
					 n);
}

static ANN_SPECIALIZED AVX512 void
widen(AnnOperand operand, float *out, int n)
{
	for (ptrdiff_t i = 0; i < n; i += 16)
		_mm512_mask_storeu_ps(out + i, (__mmask16) first_lanes(n - i),
							  load(operand, i, first_lanes(n - i)));
}

static AVX512 void
half_to_float(const uint16_t *halves, float *floats, int n)
{
	widen(ann_halves(halves), floats, n);
}

static AVX512 void
int8_to_float(const int8_t *code, float scale, float *out, int n)
{
	widen(ann_scaled_int8s(code, scale), out, n);
}

/* As many of 16 values, less their means, as lie before n. */
static inline AVX512 __m512
load_centred(const float *values, const float *mean, int i, int n)
{
	__m512 loaded = load(ann_floats(values), i, first_lanes(n - i));

	return mean ? _mm512_sub_ps(loaded, load(ann_floats(mean), i, first_lanes(n - i))) : loaded;
}

static AVX512 void
float_to_half(const float *floats, uint16_t *halves, int n)
{
	for (int i = 0; i < n; i += 16)
		_mm256_mask_storeu_epi16(
			halves + i, (__mmask16) first_lanes(n - i),
			_mm512_cvtps_ph(load_centred(floats, NULL, i, n), _MM_FROUND_TO_NEAREST_INT));
}

static AVX512 float
max_abs(const float *values, const float *mean, int n)
{
	__m512 largest = _mm512_setzero_ps();

	/* Given a NaN, the instruction returns its second operand. */
	for (int i = 0; i < n; i += 16)
		largest = _mm512_max_ps(_mm512_abs_ps(load_centred(values, mean, i, n)), largest);
	return _mm512_reduce_max_ps(largest);
}

static inline AVX512 __m512i
round_within(__m512 values, float scale, float limit)
{
	values = _mm512_max_ps(_mm512_mul_ps(values, _mm512_set1_ps(scale)), _mm512_set1_ps(-limit));
	return _mm512_cvtps_epi32(_mm512_min_ps(values, _mm512_set1_ps(limit)));
}

static AVX512 void
round_to_int8(const float *values, const float *mean, float scale, int limit, int8_t *out, int n)
{
	for (int i = 0; i < n; i += 16)
	{
		__m512i rounded = round_within(load_centred(values, mean, i, n), scale, (float) limit);

		_mm_mask_storeu_epi8(out + i, (__mmask16) first_lanes(n - i),
							 _mm512_cvtsepi32_epi8(rounded));
	}
}

static AVX512 void
round_to_int16(const float *values, float scale, int16_t *out, int n)
{
	for (int i = 0; i < n; i += 16)
	{
		__m512i rounded = round_within(load_centred(values, NULL, i, n), scale, INT16_MAX);

		_mm256_mask_storeu_epi16(out + i, (__mmask16) first_lanes(n - i),
								 _mm512_cvtsepi32_epi16(rounded));
	}
}

static inline AVX512 __m512
negate_lanes(__m512 values, __mmask16 lanes)
{
	__m512i bits = _mm512_castps_si512(values);

	return _mm512_castsi512_ps(
		_mm512_mask_xor_epi32(bits, lanes, bits, _mm512_set1_epi32(INT32_MIN)));
}

static AVX512 void
flip_signs(float *values, int n, uint64_t seed)
{
	if (n % 64 != 0)
	{
		ann_portable_kernels.flip_signs(values, n, seed);
		return;
	}
	for (int word = 0; word < n / 64; word++)
	{
		uint64_t bits = ann_sign_bits(seed, word);

		ANN_UNROLL
		for (int k = 0; k < 64; k += 16, values += 16)
			_mm512_storeu_ps(values,
							 negate_lanes(_mm512_loadu_ps(values), (__mmask16) (bits >> k)));
	}
}

/* The stage that pairs lanes "gap" apart, of which the mask names the upper. */
static inline AVX512 __m512
pair_lanes(__m512 v, int gap, __mmask16 upper)
{
	__m512i lanes = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
	__m512 partners = _mm512_permutexvar_ps(_mm512_xor_si512(lanes, _mm512_set1_epi32(gap)), v);

	return _mm512_add_ps(partners, negate_lanes(v, upper));
}

static inline AVX512 __m512
hadamard_lanes(__m512 v)
{
	v = pair_lanes(pair_lanes(v, 1, 0xAAAA), 2, 0xCCCC);
	return pair_lanes(pair_lanes(v, 4, 0xF0F0), 8, 0xFF00);
}

#define HADAMARD_TARGET AVX512
#define HADAMARD_REGISTER __m512
#include "simd/hadamard.h"

void
ann_simd_use_avx512_floats(AnnKernels *kernels)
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
