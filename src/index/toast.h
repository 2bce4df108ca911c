/*
 * toast.h
 *	  Reading many out-of-line vectors from one table.
 */
#ifndef ANN_TOAST_H
#define ANN_TOAST_H

#include "access/genam.h"
#include "access/tableam.h"
#include "storage/fetch.h"

typedef struct AnnToastReader
{
	Relation heap;
	MemoryContext context;

	/* Opened for the first value that is out of line. */
	Relation toast;
	Relation index;
	IndexScanDesc scan;
	TupleTableSlot *slot;
	SnapshotData snapshot;
	ScanKeyData key;

	/* Chunks that were looked up in the index, each value's together and in order. */
	Oid values[ANN_MAX_FETCH];
	ItemPointerData chunks[ANN_MAX_FETCH];
	int nchunks;

	struct varlena *value;
	Size value_size;
} AnnToastReader;

extern void ann_toast_begin(AnnToastReader *reader, Relation heap);
extern Datum ann_toast_fetch(AnnToastReader *reader, Datum datum);
extern void ann_toast_end(AnnToastReader *reader);

/* To read ahead: forget, expect each value in turn while that succeeds, and prefetch. */
extern void ann_toast_forget(AnnToastReader *reader);
extern bool ann_toast_expect(AnnToastReader *reader, Datum datum);
extern void ann_toast_prefetch(AnnToastReader *reader);

#endif /* ANN_TOAST_H */
