/*
 * ranking.h
 *	  The portable kernels with which a build ranks candidates.
 *
 * simd.h describes them.
 */
#ifndef ANN_SIMD_RANKING_H
#define ANN_SIMD_RANKING_H

#include "simd/simd.h"

extern int ann_row_distances(const int32_t *dots, const float *scales, const float *squares,
							 float factor, float square, float *out, int n);
extern int ann_rank_below(const float *distances, int n, float limit, uint32_t first,
						  uint64_t *out);
extern int ann_split_at(uint64_t *items, int n, uint64_t pivot, uint64_t *above);
extern void ann_int8_dots(const int8_t *a, const int8_t *const *b, int n, int count, int32_t *out);

extern void ann_simd_use_avx2_ranking(AnnKernels *kernels);
extern void ann_simd_use_avx512_ranking(AnnKernels *kernels);

#endif /* ANN_SIMD_RANKING_H */
