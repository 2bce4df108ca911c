/*
 * simd.h
 *	  Arithmetic kernels, and the table through which they are called.
 *
 * Plain C with no server headers.  Every kernel takes any length from 0 to
 * 16,000 and any alignment, and reads nothing past the end of its arguments.
 */
#ifndef ANN_SIMD_H
#define ANN_SIMD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The three sums that a cosine is made of. */
typedef struct AnnCosineSums
{
	float dot;
	float square_a;
	float square_b;
} AnnCosineSums;

typedef struct AnnKernels
{
	const char *name; /* "portable", "avx2", "avx512" or "neon" */

	/* Floats.  Sums are float32, and swapping the arguments changes no bit. */
	float (*l2_squared)(const float *a, const float *b, int n);
	float (*dot)(const float *a, const float *b, int n);
	float (*l1)(const float *a, const float *b, int n);
	AnnCosineSums (*cosine)(const float *a, const float *b, int n);
} AnnKernels;

/* The kernels in use. */
extern AnnKernels ann_kernels;

#endif /* ANN_SIMD_H */
