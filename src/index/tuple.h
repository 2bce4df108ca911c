/*
 * tuple.h
 *	  From a heap row's values to what the store holds.
 */
#ifndef ANN_TUPLE_H
#define ANN_TUPLE_H

#include "index/input.h"
#include "storage/rows.h"

/* One heap row, ready to be stored. */
typedef struct AnnTuple
{
	AnnRow row;
	AnnNodeId list; /* the list that the row belongs on, or ANN_NO_NODE if it has a point */
	uint64 hash;    /* of the vector as it is in the heap; equal for twins */
	float *point;
} AnnTuple;

/* "point" holds codec.dims floats, and means nothing unless the result is ANN_POINT_ORDINARY. */
extern AnnPointKind ann_value_point(const AnnStore *store, const AnnValue *value, float *point);

/* Allocates in the current memory context. */
extern void ann_tuple_form(AnnStore *store, ItemPointer tid, const Datum *values,
						   const bool *isnull, AnnTuple *tuple);

#endif /* ANN_TUPLE_H */
