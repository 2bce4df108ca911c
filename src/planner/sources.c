/*
 * sources.c
 *	  Listing the rows that may meet a query, from other indexes or from the heap.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/heapam.h"
#include "compat.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "planner/node.h"

static void
list_bitmap(PlanState *child, AnnTidSink *sink)
{
	TIDBitmap *bitmap = (TIDBitmap *) MultiExecProcNode(child);
	AnnBitmapIterator *iterator = ann_bitmap_begin(bitmap);
	AnnBitmapPage page;

	while (ann_bitmap_next(iterator, &page))
	{
		if (page.count < 0)
			ann_sink_add_block(sink, page.block);
		for (int i = 0; i < page.count; i++)
			ann_sink_add(sink, page.block, page.offsets[i]);
	}
	ann_bitmap_end(iterator);
	tbm_free(bitmap);
}

/* One index needs no bitmap, whose hashing and sorting would take longer than the scan. */
static void
list_index(AnnScanState *state, BitmapIndexScanState *child, AnnTidSink *sink)
{
	PlanState *node = &child->ss.ps;
	IndexScanDesc scan;
	ItemPointer tid;
	double count = 0;

	/* This evaluates the keys. */
	ExecReScan(node);
	if (node->instrument != NULL)
		InstrStartNode(node->instrument);

	scan = ann_index_beginscan(state->reader->heap, child->biss_RelationDesc,
							   state->reader->snapshot, child->biss_NumScanKeys);
	index_rescan(scan, child->biss_ScanKeys, child->biss_NumScanKeys, NULL, 0);
	for (; (tid = index_getnext_tid(scan, ForwardScanDirection)) != NULL; count++)
		ann_sink_add(sink, ItemPointerGetBlockNumber(tid), ItemPointerGetOffsetNumber(tid));
	index_endscan(scan);

	if (node->instrument != NULL)
		InstrStopNode(node->instrument, count);
}

void
ann_list_from_indexes(void *arg, AnnTidSink *sink)
{
	AnnScanState *state = arg;
	PlanState *child = linitial(state->custom.custom_ps);
	BitmapIndexScanState *single = (BitmapIndexScanState *) child;

	/* What the child keeps from one scan to the next must outlive this one. */
	MemoryContext caller = MemoryContextSwitchTo(state->custom.ss.ps.state->es_query_cxt);

	if (IsA(child, BitmapIndexScanState) && single->biss_NumArrayKeys == 0 &&
		single->biss_RelationDesc->rd_indam->amgettuple != NULL)
		list_index(state, single, sink);
	else
	{
		ExecReScan(child);
		list_bitmap(child, sink);
	}
	MemoryContextSwitchTo(caller);
}

/* Runs the quals that may be run twice.  They do not touch the vector, so nothing is detoasted. */
void
ann_list_from_heap(void *arg, AnnTidSink *sink)
{
	AnnScanState *state = arg;
	ExprContext *context = state->custom.ss.ps.ps_ExprContext;
	TupleTableSlot *slot = state->reader->slot;
	BufferHeapTupleTableSlot *row = (BufferHeapTupleTableSlot *) slot;
	TableScanDesc scan = table_beginscan(state->reader->heap, state->reader->snapshot, 0, NULL);
	OffsetNumber roots[MaxHeapTuplesPerPage];
	BlockNumber roots_block = InvalidBlockNumber;

	context->ecxt_scantuple = slot;
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
	{
		BlockNumber block = ItemPointerGetBlockNumber(&slot->tts_tid);
		OffsetNumber offset = ItemPointerGetOffsetNumber(&slot->tts_tid);

		/* The index knows a HOT chain by its first line pointer. */
		if (HeapTupleIsHeapOnly(row->base.tuple))
		{
			if (block != roots_block)
			{
				LockBuffer(row->buffer, BUFFER_LOCK_SHARE);
				heap_get_root_tuples(BufferGetPage(row->buffer), roots);
				LockBuffer(row->buffer, BUFFER_LOCK_UNLOCK);
				roots_block = block;
			}
			offset = roots[offset - 1];
		}

		CHECK_FOR_INTERRUPTS();
		if (ExecQualAndReset(state->repeatable_quals, context))
			ann_sink_add(sink, block, offset);
	}
	table_endscan(scan);
}
