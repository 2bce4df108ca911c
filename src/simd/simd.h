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

/*
 * Every set spreads a float sum over at least 16 partial sums, so that no term
 * passes through more than this many roundings, its own included.
 */
static inline int
ann_sum_roundings(int n)
{
	return n / 16 + 12;
}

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

	/*
	 * Dot products of a rows with b rows, each row "stride" bytes long, into
	 * out[i * out_stride + j].  Values lie within +-ANN_MATMUL_MAX.  The stride
	 * is a multiple of ANN_MATMUL_STRIDE_UNIT, and "b" was laid out by
	 * matmul_pack into ann_matmul_packed_size() bytes.
	 */
	void (*matmul_pack)(const int8_t *b, int b_rows, int stride, void *packed);
	void (*matmul)(const int8_t *a, int a_rows, const void *packed, int b_rows, int stride,
				   int32_t *out, int out_stride);
} AnnKernels;

/* The kernels in use. */
extern AnnKernels ann_kernels;

/*
 * Fill ann_kernels with the best set that the CPU has, but none above "cap".
 */
typedef enum AnnSimdCap
{
	ANN_SIMD_PORTABLE,
	ANN_SIMD_NEON,
	ANN_SIMD_AVX2,
	ANN_SIMD_AVX512
} AnnSimdCap;

extern void ann_simd_select(AnnSimdCap cap);

#endif /* ANN_SIMD_H */
