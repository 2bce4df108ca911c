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

#endif /* ANN_SIMD_AVX512_H */
