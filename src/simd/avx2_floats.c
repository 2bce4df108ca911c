/*
 * avx2_floats.c
 *	  AVX2 distances between vectors of floats.
 */
#include "simd/sets.h"

#ifdef ANN_HAVE_X86
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,fma,f16c,popcnt")))

static inline AVX2 __m256
load_first(const float *values, int count)
{
	__m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);

	return _mm256_maskload_ps(values, _mm256_cmpgt_epi32(_mm256_set1_epi32(count), lanes));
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
	return _mm256_add_ps(sums, _mm256_andnot_ps(_mm256_set1_ps(-0.0F), difference));
}

static ANN_SPECIALIZED AVX2 float
sum_terms(AnnTerm term, const float *a, const float *b, int n)
{
	__m256 s0 = _mm256_setzero_ps(), s1 = s0, s2 = s0, s3 = s0;
	int i = 0;

	for (; i + 32 <= n; i += 32)
	{
		s0 = add_term(term, s0, _mm256_loadu_ps(a + i), _mm256_loadu_ps(b + i));
		s1 = add_term(term, s1, _mm256_loadu_ps(a + i + 8), _mm256_loadu_ps(b + i + 8));
		s2 = add_term(term, s2, _mm256_loadu_ps(a + i + 16), _mm256_loadu_ps(b + i + 16));
		s3 = add_term(term, s3, _mm256_loadu_ps(a + i + 24), _mm256_loadu_ps(b + i + 24));
	}
	for (; i < n; i += 8)
		s0 = add_term(term, s0, load_first(a + i, n - i), load_first(b + i, n - i));
	return sum_lanes(_mm256_add_ps(_mm256_add_ps(s0, s1), _mm256_add_ps(s2, s3)));
}

static AVX2 float
l2_squared(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_SQUARED_DIFFERENCE, a, b, n);
}

static AVX2 float
dot(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_PRODUCT, a, b, n);
}

static AVX2 float
l1(const float *a, const float *b, int n)
{
	return sum_terms(ANN_TERM_ABSOLUTE_DIFFERENCE, a, b, n);
}

static AVX2 AnnCosineSums
cosine(const float *a, const float *b, int n)
{
	return (AnnCosineSums){dot(a, b, n), dot(a, a, n), dot(b, b, n)};
}

void
ann_simd_use_avx2_floats(AnnKernels *kernels)
{
	kernels->l2_squared = l2_squared;
	kernels->dot = dot;
	kernels->l1 = l1;
	kernels->cosine = cosine;
}
#endif /* ANN_HAVE_X86 */
