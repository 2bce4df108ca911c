/*
 * pending.c
 *	  Rows whose place in the order is known, waiting for their turn.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "index/pending.h"
#include "miscadmin.h"

/* The columns that are sorted. */
enum
{
	TIER,
	DISTANCE,
	TID,
	COLUMNS
};

/* A pairingheap puts its greatest first.  A row goes before its twins, which may not be needed. */
static int
compare_rows(const pairingheap_node *a, const pairingheap_node *b, void *arg)
{
	const AnnPendingRow *left = (const AnnPendingRow *) a;
	const AnnPendingRow *right = (const AnnPendingRow *) b;
	int order = ann_pending_order(right, left);

	return order != 0 ? order : (right->twins != NULL) - (left->twins != NULL);
}

void
ann_pending_init(AnnPending *pending)
{
	*pending = (AnnPending){.heap = pairingheap_allocate(compare_rows, NULL)};
}

void
ann_pending_add(AnnPending *pending, AnnPendingRow *row)
{
	pairingheap_add(pending->heap, &row->link);
	pending->count++;
}

static void
add_from_sort(AnnPending *pending)
{
	TupleTableSlot *slot = pending->slot;
	AnnPendingRow *row = NULL;

	if (tuplesort_gettupleslot(pending->sort, true, false, slot, NULL))
	{
		slot_getallattrs(slot);
		row = palloc0(sizeof(AnnPendingRow));
		row->tier = DatumGetInt32(slot->tts_values[TIER]);
		row->distance = DatumGetFloat8(slot->tts_values[DISTANCE]);
		itemptr_decode(&row->tid, DatumGetInt64(slot->tts_values[TID]));
		ann_pending_add(pending, row);
	}
	pending->from_sort = row;
}

AnnPendingRow *
ann_pending_pop(AnnPending *pending)
{
	AnnPendingRow *row = (AnnPendingRow *) pairingheap_remove_first(pending->heap);

	pending->count--;
	if (row == pending->from_sort)
		add_from_sort(pending);
	return row;
}

bool
ann_pending_is_full(const AnnPending *pending)
{
	return (double) pending->count * 2 * sizeof(AnnPendingRow) > work_mem * 1024.0;
}

static void
begin_sort(AnnPending *pending)
{
	TupleDesc columns = CreateTemplateTupleDesc(COLUMNS);
	AttrNumber keys[] = {TIER + 1, DISTANCE + 1};
	Oid operators[] = {Int4LessOperator, Float8LessOperator};
	Oid collations[] = {InvalidOid, InvalidOid};
	bool nulls_first[] = {false, false};

	TupleDescInitEntry(columns, TIER + 1, "tier", INT4OID, -1, 0);
	TupleDescInitEntry(columns, DISTANCE + 1, "distance", FLOAT8OID, -1, 0);
	TupleDescInitEntry(columns, TID + 1, "tid", INT8OID, -1, 0);
	pending->slot = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	pending->sort = tuplesort_begin_heap(columns, lengthof(keys), keys, operators, collations,
										 nulls_first, work_mem, NULL, TUPLESORT_NONE);
}

/* Give a row that is not in the heap to the sort, and free it. */
void
ann_pending_spill(AnnPending *pending, AnnPendingRow *row)
{
	TupleTableSlot *slot;

	Assert(row->twins == NULL && !pending->sorted);
	if (pending->sort == NULL)
		begin_sort(pending);

	slot = ExecClearTuple(pending->slot);
	slot->tts_values[TIER] = Int32GetDatum(row->tier);
	slot->tts_values[DISTANCE] = Float8GetDatum(row->distance);
	slot->tts_values[TID] = Int64GetDatum(itemptr_encode(&row->tid));
	memset(slot->tts_isnull, false, COLUMNS * sizeof(bool));
	tuplesort_puttupleslot(pending->sort, ExecStoreVirtualTuple(slot));
	pfree(row);
}

/* No more rows will be spilled; those that were now come back in their turn. */
void
ann_pending_sort(AnnPending *pending)
{
	pending->sorted = true;
	if (pending->sort == NULL)
		return;
	tuplesort_performsort(pending->sort);
	add_from_sort(pending);
}

void
ann_pending_end(AnnPending *pending)
{
	if (pending->sort != NULL)
		tuplesort_end(pending->sort);
}
