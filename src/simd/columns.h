/*
 * columns.h
 *	  The portable kernel that tests a column of keys, which simd.h describes.
 */
#ifndef ANN_SIMD_COLUMNS_H
#define ANN_SIMD_COLUMNS_H

#include "simd/simd.h"

extern void ann_keep_range(const void *column, int width, int n, AnnBitRange range, uint64_t *bits);

extern void ann_simd_use_avx2_columns(AnnKernels *kernels);
extern void ann_simd_use_avx512_columns(AnnKernels *kernels);

#endif /* ANN_SIMD_COLUMNS_H */
