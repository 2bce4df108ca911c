/*
 * sparse_sums.h
 *	  For sparse vectors of equal dimension, what ann_kernels is for dense ones.
 */
#ifndef ANN_SPARSE_SUMS_H
#define ANN_SPARSE_SUMS_H

#include "simd/simd.h"
#include "types/vector.h"

/* Terms and results are float32, and swapping the arguments changes no bit. */
extern float ann_sparse_l2_squared(const AnnSparsevec *a, const AnnSparsevec *b);
extern float ann_sparse_dot(const AnnSparsevec *a, const AnnSparsevec *b);
extern float ann_sparse_l1(const AnnSparsevec *a, const AnnSparsevec *b);
extern AnnCosineSums ann_sparse_cosine(const AnnSparsevec *a, const AnnSparsevec *b);

#endif /* ANN_SPARSE_SUMS_H */
