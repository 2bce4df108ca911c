/*
 * avx512.h
 *	  What the AVX-512 kernels share.
 *
 * A masked load or store touches no memory in the lanes it leaves out, so the
 * end of an array needs no loop of its own.
 */
#ifndef ANN_SIMD_AVX512_H
#define ANN_SIMD_AVX512_H

#include <stddef.h>
#include <stdint.h>

/* The unit tests can supply an emulation of the intrinsics instead. */
#ifndef AVX512
#include <immintrin.h>
#define AVX512 __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))
#endif

#define ALL_LANES UINT64_MAX

/* A mask of the first "count" lanes, or of all. */
static inline uint64_t
first_lanes(ptrdiff_t count)
{
	return count >= 64 ? ALL_LANES : (UINT64_C(1) << count) - 1;
}

/* The sums of the lanes of four registers. */
static inline AVX512 __m128i
add_lanes(const __m512i *four)
{
	__m512i first = _mm512_add_epi32(_mm512_unpacklo_epi32(four[0], four[1]),
									 _mm512_unpackhi_epi32(four[0], four[1]));
	__m512i second = _mm512_add_epi32(_mm512_unpacklo_epi32(four[2], four[3]),
									  _mm512_unpackhi_epi32(four[2], four[3]));
	__m512i all = _mm512_add_epi32(_mm512_unpacklo_epi64(first, second),
								   _mm512_unpackhi_epi64(first, second));
	__m256i half = _mm256_add_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));

	return _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
}

#endif /* ANN_SIMD_AVX512_H */
