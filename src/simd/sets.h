/*
 * sets.h
 *	  What the kernel sets and the dispatcher know of each other.
 *
 * The portable set is complete.  Each of the others overwrites entries of a
 * copy of it, and may hand the portable kernels an input, or the end of one,
 * that is too short for a register.
 */
#ifndef ANN_SIMD_SETS_H
#define ANN_SIMD_SETS_H

#include <string.h>

#include "simd/simd.h"

#if defined(__x86_64__) && defined(__GNUC__)
#define ANN_HAVE_X86 1
#elif defined(__aarch64__) && defined(__ARM_NEON) && defined(__AARCH64EL__)
#define ANN_HAVE_NEON 1
#endif

/*
 * For a loop that is written once and specialised by its constant arguments,
 * and for one over an array that must live in registers.
 */
#ifdef __GNUC__
#define ANN_SPECIALIZED inline __attribute__((always_inline))
#define ANN_UNROLL _Pragma("GCC unroll 16")
#else
#define ANN_SPECIALIZED inline
#define ANN_UNROLL
#endif

/* What a sum adds up for each pair of elements. */
typedef enum AnnTerm
{
	ANN_TERM_SQUARED_DIFFERENCE,
	ANN_TERM_PRODUCT,
	ANN_TERM_ABSOLUTE_DIFFERENCE
} AnnTerm;

typedef enum AnnElement
{
	ANN_ELEMENT_FLOAT,
	ANN_ELEMENT_HALF,
	ANN_ELEMENT_INT8
} AnnElement;

/* An array that a sum reads as floats. */
typedef struct AnnOperand
{
	const void *values;
	AnnElement element;
	float scale; /* of int8 elements */
} AnnOperand;

static inline AnnOperand
ann_floats(const float *values)
{
	return (AnnOperand){values, ANN_ELEMENT_FLOAT, 1};
}

static inline AnnOperand
ann_halves(const uint16_t *values)
{
	return (AnnOperand){values, ANN_ELEMENT_HALF, 1};
}

static inline AnnOperand
ann_scaled_int8s(const int8_t *values, float scale)
{
	return (AnnOperand){values, ANN_ELEMENT_INT8, scale};
}

static inline int32_t
ann_four_bytes(const void *bytes)
{
	int32_t four;

	memcpy(&four, bytes, sizeof(four));
	return four;
}

extern const AnnKernels ann_portable_kernels;

extern void ann_simd_use_avx2_floats(AnnKernels *kernels);
extern void ann_simd_use_avx2_integers(AnnKernels *kernels);
extern void ann_simd_use_avx512_floats(AnnKernels *kernels);
extern void ann_simd_use_avx512_integers(AnnKernels *kernels);
extern void ann_simd_use_neon_floats(AnnKernels *kernels);
extern void ann_simd_use_neon_integers(AnnKernels *kernels);

#endif /* ANN_SIMD_SETS_H */
