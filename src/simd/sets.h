/*
 * sets.h
 *	  What the kernel sets and the dispatcher know of each other.
 *
 * The portable set is complete.  Each of the others overwrites entries of a
 * table that already holds the set below it.
 */
#ifndef ANN_SIMD_SETS_H
#define ANN_SIMD_SETS_H

#include "simd/simd.h"

#if defined(__x86_64__) && defined(__GNUC__)
#define ANN_HAVE_X86 1
#elif defined(__aarch64__) && defined(__ARM_NEON) && defined(__AARCH64EL__)
#define ANN_HAVE_NEON 1
#endif

/* For a loop written once and specialised by its constant arguments. */
#ifdef __GNUC__
#define ANN_SPECIALIZED inline __attribute__((always_inline))
#else
#define ANN_SPECIALIZED inline
#endif

/* What a sum adds up for each pair of elements. */
typedef enum AnnTerm
{
	ANN_TERM_SQUARED_DIFFERENCE,
	ANN_TERM_PRODUCT,
	ANN_TERM_ABSOLUTE_DIFFERENCE
} AnnTerm;

extern void ann_simd_use_portable(AnnKernels *kernels);
extern void ann_simd_use_avx2_floats(AnnKernels *kernels);

#endif /* ANN_SIMD_SETS_H */
