/*
 * heaprow.c
 *	  Reading the heap rows that the index points to, and their vectors.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "index/heaprow.h"
#include "utils/snapmgr.h"

/* "slot" must suit the table.  Allocates in the current context. */
AnnHeapReader *
ann_heap_begin(Relation heap, Relation index, Snapshot snapshot, TupleTableSlot *slot)
{
	AnnHeapReader *reader = palloc0(sizeof(AnnHeapReader));

	/* TIDs are queued with no pin, so a row that has since taken one's place must be invisible. */
	if (!IsMVCCSnapshot(snapshot))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("index \"%s\" cannot be scanned without an MVCC snapshot",
							   RelationGetRelationName(index)),
						errdetail("It cannot enforce a constraint.")));

	reader->heap = heap;
	reader->index = index;
	reader->snapshot = snapshot;
	reader->fetch = table_index_fetch_begin(heap);
	reader->slot = slot;
	reader->distance = ann_index_distance(index);
	reader->column = index->rd_index->indkey.values[0];
	if (reader->column == 0)
	{
		reader->expression = ExecInitExpr(linitial(RelationGetIndexExpressions(index)), NULL);
		reader->context = CreateStandaloneExprContext();
	}
	ann_toast_begin(&reader->toast, heap);
	return reader;
}

/* Put the visible version of the HOT chain that starts at "tid" in the slot, if there is one. */
bool
ann_heap_fetch(AnnHeapReader *reader, ItemPointerData tid)
{
	bool call_again = false;

	return table_index_fetch_tuple(reader->fetch, &tid, reader->snapshot, reader->slot, &call_again,
								   NULL);
}

/* The operator's value for the row in the slot. */
NullableDatum
ann_heap_distance(AnnHeapReader *reader, const AnnValue *query)
{
	NullableDatum result = {0, true};
	const AnnValue *vector;
	AnnDatum holder;
	Datum datum;

	if (query == NULL)
		return result;
	if (reader->expression != NULL)
	{
		ResetExprContext(reader->context);
		reader->context->ecxt_scantuple = reader->slot;
		datum = ExecEvalExprSwitchContext(reader->expression, reader->context, &result.isnull);
	}
	else
		datum = slot_getattr(reader->slot, reader->column, &result.isnull);
	if (result.isnull)
		return result;

	vector = ann_datum_open(&holder, ann_toast_fetch(&reader->toast, datum));
	result.value =
		Float8GetDatum(reader->distance.input->distance(reader->distance.metric, vector, query));
	ann_datum_close(&holder);
	return result;
}

void
ann_heap_end(AnnHeapReader *reader)
{
	ann_toast_end(&reader->toast);
	table_index_fetch_end(reader->fetch);
	if (reader->context != NULL)
		FreeExprContext(reader->context, true);
}
