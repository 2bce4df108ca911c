/*
 * heaprow.h
 *	  Reading the heap rows that the index points to, and their vectors.
 */
#ifndef ANN_HEAPROW_H
#define ANN_HEAPROW_H

#include "access/tableam.h"
#include "index/toast.h"
#include "nodes/execnodes.h"
#include "types/vector.h"

typedef struct AnnHeapReader
{
	Relation heap;
	Relation index;
	Snapshot snapshot;
	IndexFetchTableData *fetch;
	TupleTableSlot *slot; /* the row last fetched */

	AttrNumber column;     /* of the vector, or 0 */
	ExprState *expression; /* that gives it otherwise */
	ExprContext *context;
	AnnToastReader toast;
} AnnHeapReader;

extern AnnHeapReader *ann_heap_begin(Relation heap, Relation index, Snapshot snapshot,
									 TupleTableSlot *slot);
extern bool ann_heap_fetch(AnnHeapReader *reader, ItemPointerData tid);
extern NullableDatum ann_heap_distance(AnnHeapReader *reader, AnnMetric metric,
									   const AnnVector *query);
extern void ann_heap_end(AnnHeapReader *reader);

#endif /* ANN_HEAPROW_H */
