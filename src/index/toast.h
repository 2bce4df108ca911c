/*
 * toast.h
 *	  Reading many out-of-line vectors from one table.
 */
#ifndef ANN_TOAST_H
#define ANN_TOAST_H

#include "access/genam.h"
#include "executor/tuptable.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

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

	struct varlena *value;
	Size value_size;
} AnnToastReader;

extern void ann_toast_begin(AnnToastReader *reader, Relation heap);
extern Datum ann_toast_fetch(AnnToastReader *reader, Datum datum);
extern void ann_toast_end(AnnToastReader *reader);

#endif /* ANN_TOAST_H */
