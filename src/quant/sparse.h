/*
 * sparse.h
 *	  Points that stand for sparse vectors.
 *
 * Such a point is a list of entries, not an array of coordinates.  It takes
 * ANN_SPARSE_DIMS floats, of which the first ANN_SPARSE_VALUES have the vector's
 * length and scale with it.
 */
#ifndef ANN_SPARSE_H
#define ANN_SPARSE_H

#include "quant/codec.h"

#define ANN_SPARSE_VALUES 512
#define ANN_SPARSE_DIMS (2 * ANN_SPARSE_VALUES)

extern void ann_sparse_to_floats(AnnMetric metric, const int32_t *indices, const float *values,
								 int count, float *floats);

/* Coordinates in which squared L2 is about the link distance.  May overwrite the point. */
extern void ann_sparse_sketch(const float *point, float *sketch);

#endif /* ANN_SPARSE_H */
