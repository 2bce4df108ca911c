/*
 * tuple.h
 *	  From an index's definition and a heap row's values to what the store holds.
 */
#ifndef ANN_TUPLE_H
#define ANN_TUPLE_H

#include "storage/rows.h"

/* One heap row, ready to be stored. */
typedef struct AnnTuple
{
	AnnRow row;
	AnnNodeId list; /* the list that the row belongs on, or ANN_NO_NODE if it has a point */
	uint64 hash;    /* of the vector as it is in the heap; equal for twins */
	float *point;
} AnnTuple;

/* A vector class's support functions: its operator's, and optionally the negation of that. */
#define ANN_DISTANCE_PROC 1
#define ANN_NEGATED_DISTANCE_PROC 2
#define ANN_SUPPORT_PROCS 2

/* The strategy number of its operator. */
#define ANN_DISTANCE_STRATEGY 1

extern AnnMetric ann_function_metric(Oid function);

/* Raises an error if the definition cannot work. */
extern void ann_index_shape(Relation index, AnnShape *shape);

/* How many candidates a node's edges are chosen from. */
extern int ann_index_ef_construction(Relation index);

/* Allocates in the current memory context. */
extern void ann_tuple_form(AnnStore *store, ItemPointer tid, const Datum *values,
						   const bool *isnull, AnnTuple *tuple);

#endif /* ANN_TUPLE_H */
