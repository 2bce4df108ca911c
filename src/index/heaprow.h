/*
 * heaprow.h
 *	  Reading the heap rows that the index points to, and their vectors.
 */
#ifndef ANN_HEAPROW_H
#define ANN_HEAPROW_H

#include "access/tableam.h"
#include "index/input.h"
#include "index/toast.h"
#include "nodes/execnodes.h"

typedef struct AnnHeapReader
{
	Relation heap;
	Relation index;
	Snapshot snapshot;
	IndexFetchTableData *fetch;
	TupleTableSlot *slot; /* the row last fetched */

	AnnDistance distance;
	AttrNumber column;     /* of the vector, or 0 */
	ExprState *expression; /* that gives it otherwise */
	ExprContext *context;
	AnnToastReader toast;
} AnnHeapReader;

extern AnnHeapReader *ann_heap_begin(Relation heap, Relation index, Snapshot snapshot,
									 TupleTableSlot *slot);
extern bool ann_heap_fetch(AnnHeapReader *reader, ItemPointerData tid);
extern NullableDatum ann_heap_distance(AnnHeapReader *reader, const AnnValue *query);
extern void ann_heap_end(AnnHeapReader *reader);

#endif /* ANN_HEAPROW_H */
