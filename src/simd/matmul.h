/*
 * matmul.h
 *	  The part of the matrix product that all kernel sets share.
 *
 * Packed rows lie in panels of 16.  For each four dimensions, a panel holds 64
 * bytes: the four values of its first row, of its second, and so on.  A kernel
 * multiplies those by four values of an "a" row, repeated across a register, so
 * that each 32-bit lane gathers one output and nothing is summed across lanes.
 *
 * x86 multiplies unsigned bytes by signed ones, so packed values carry a bias,
 * which the starting value of each output cancels.
 */
#ifndef ANN_SIMD_MATMUL_H
#define ANN_SIMD_MATMUL_H

#include "simd/simd.h"

#define ANN_PANEL_ROWS 16
#define ANN_PANEL_BIAS 32
#define ANN_TILE_MAX_ROWS 8

/* How one set computes a block of outputs that fits its registers. */
typedef struct AnnTile
{
	int rows;    /* at most ANN_TILE_MAX_ROWS */
	int columns; /* one panel or two */

	/* out[i * out_stride + j] = start[i] + <a[i], packed row j> */
	void (*multiply)(const int8_t *const *a, const int32_t *start, const int8_t *panels, int stride,
					 int32_t *out, size_t out_stride);
} AnnTile;

extern void ann_matmul_by_tiles(const AnnTile *tile, const int8_t *a, int a_rows,
								const int8_t *packed, int b_rows, int stride, int32_t *out,
								int out_stride);

#endif /* ANN_SIMD_MATMUL_H */
