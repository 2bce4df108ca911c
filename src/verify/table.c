/*
 * table.c
 *	  Checking that the index and its table agree.
 *
 * The index's rows and the table's go into one sort, which brings together all
 * that is known of a TID in maintenance_work_mem.  Only codes are too large for
 * that; they are looked up through the TID map as the table is read.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "index/tuple.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "storage/codes.h"
#include "storage/tidmap.h"
#include "utils/memutils.h"
#include "verify/verify.h"

/* Sorted as a bytea: by TID, and then the index's rows before the table's. */
typedef struct SortedRow
{
	int32 vl_len_;
	uint32 heap_block; /* big-endian, as is the offset */
	uint16 heap_offset;
	uint16 from_table;
	BlockNumber block; /* where it is stored; for the table's, where a bad code is, if any */
	uint64 hash;
	AnnNodeId node;                 /* that holds it; for the table's, according to the TID map */
	AnnNodeId list;                 /* the table's only: as in AnnTuple */
	char key[ANN_MAX_ROW_KEY_SIZE]; /* cut short */
} SortedRow;

typedef struct TableScan
{
	AnnVerifier *verifier;
	MemoryContext row_context;
} TableScan;

void
ann_verify_begin_rows(AnnVerifier *verifier)
{
	verifier->rows = tuplesort_begin_datum(BYTEAOID, ByteaLessOperator, InvalidOid, false,
										   maintenance_work_mem, NULL, TUPLESORT_NONE);
}

static void
sort_row(AnnVerifier *verifier, SortedRow *row, ItemPointerData tid)
{
	row->heap_block = pg_hton32(ItemPointerGetBlockNumberNoCheck(&tid));
	row->heap_offset = pg_hton16(ItemPointerGetOffsetNumberNoCheck(&tid));
	SET_VARSIZE(row, offsetof(SortedRow, key) + verifier->store->row_key_size);
	tuplesort_putdatum(verifier->rows, PointerGetDatum(row), false);
}

/* Add the row in a slot of an index page.  "node" owns it, and has the hash given. */
void
ann_verify_add_row(AnnVerifier *verifier, const AnnRowColumns *columns, uint32 slot,
				   BlockNumber block, AnnNodeId node, uint64 hash)
{
	const AnnStore *store = verifier->store;
	SortedRow row = {.block = block, .hash = hash, .node = node};
	size_t start = 0;

	for (int i = 0; i < store->meta.shape.ncolumns; i++)
	{
		size_t width = store->meta.shape.column_width[i];

		memcpy(row.key + start, columns->keys + start * store->rows_per_page + slot * width, width);
		start += width;
	}
	sort_row(verifier, &row, columns->tids[slot]);
}

static void
take_table_row(Relation index, ItemPointer tid, Datum *values, bool *isnull, bool alive, void *arg)
{
	TableScan *scan = arg;
	AnnStore *store = scan->verifier->store;
	MemoryContext caller = MemoryContextSwitchTo(scan->row_context);
	SortedRow row = {.from_table = true, .block = InvalidBlockNumber};
	AnnTuple tuple;

	ann_tuple_form(store, tid, values, isnull, &tuple);
	ann_tidmap_find(store, tid, 1, &row.node);
	memcpy(row.key, tuple.row.key, store->row_key_size);

	row.hash = tuple.hash;
	row.list = tuple.list;

	/* A wrong map would make a good code look bad, so that is for the merge to report. */
	if (tuple.list == ANN_NO_NODE && row.node < store->meta.counters.nodes)
	{
		AnnCodeHeader *code = palloc(store->codes.record_size);

		ann_code_read(store, row.node, code);
		if (!ann_verify_code_fits(store, code, tuple.point))
			row.block = ann_array_block(store, &store->codes, row.node);
	}
	sort_row(scan->verifier, &row, *tid);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(scan->row_context);
}

static void
scan_table(AnnVerifier *verifier, MemoryContext row_context)
{
	Relation index = verifier->store->rel;
	IndexInfo *info = BuildIndexInfo(index);
	TableScan scan = {verifier, row_context};

	/* That is how this scan is told to use our snapshot.  It ends the table scan itself. */
	info->ii_Concurrent = true;
	table_index_build_scan(
		verifier->heap, index, info, true, false, take_table_row, &scan,
		table_beginscan_strat(verifier->heap, verifier->snapshot, 0, NULL, true, true));
}

static void
report(AnnVerifier *verifier, const SortedRow *row, BlockNumber block, const char *fault)
{
	ann_corrupted(verifier->store->rel, block, "Heap row (%u,%u) %s.", pg_ntoh32(row->heap_block),
				  pg_ntoh16(row->heap_offset), fault);
}

/* A dead row keeps its line pointer until VACUUM has taken it out of every index. */
static bool
has_line_pointer(Relation heap, BlockNumber heap_blocks, const SortedRow *row)
{
	BlockNumber block = pg_ntoh32(row->heap_block);
	OffsetNumber offset = pg_ntoh16(row->heap_offset);
	Buffer buffer;
	Page page;
	bool used;

	if (block >= heap_blocks)
		return false;
	buffer = ReadBuffer(heap, block);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	page = BufferGetPage(buffer);
	used = offset <= PageGetMaxOffsetNumber(page) && ItemIdIsUsed(PageGetItemId(page, offset));
	UnlockReleaseBuffer(buffer);
	return used;
}

static void
compare_rows(AnnVerifier *verifier, const SortedRow *stored, const SortedRow *row)
{
	bool listed = ann_node_is_list(stored->node);

	if (listed ? row->list != stored->node : row->list != ANN_NO_NODE || row->hash != stored->hash)
		report(verifier, row, stored->block, "is held by the node of another vector");
	if (!listed && !ann_nodeset_has(&verifier->live, stored->node))
		report(verifier, row, stored->block, "is held by a node that is not live");
	if (memcmp(stored->key, row->key, verifier->store->row_key_size) != 0)
		report(verifier, row, stored->block, "has other values in its key columns");
	if (row->node != stored->node && verifier->heap->rd_tableam == GetHeapamTableAmRoutine())
		report(verifier, row, stored->block, "is not where the TID map says");
	if (row->block != InvalidBlockNumber)
		report(verifier, row, row->block, "is further from its code than the code allows");
}

static bool
next_row(AnnVerifier *verifier, MemoryContext row_context, SortedRow *row)
{
	MemoryContext caller = MemoryContextSwitchTo(row_context);
	Datum datum;
	bool isnull;
	bool found;

	CHECK_FOR_INTERRUPTS();
	found = ann_tuplesort_getdatum(verifier->rows, &datum, &isnull);
	if (found)
		memcpy(row, DatumGetPointer(datum), VARSIZE(DatumGetPointer(datum)));
	MemoryContextSwitchTo(caller);
	MemoryContextReset(row_context);
	return found;
}

static void
merge_rows(AnnVerifier *verifier, MemoryContext row_context)
{
	Relation heap = verifier->heap;
	bool check_pointers = verifier->quiet && heap->rd_tableam == GetHeapamTableAmRoutine();
	BlockNumber heap_blocks = RelationGetNumberOfBlocks(heap);
	SortedRow stored = {0};
	SortedRow row;
	int copies = 0;

	while (next_row(verifier, row_context, &row))
	{
		if (row.heap_block != stored.heap_block || row.heap_offset != stored.heap_offset)
			copies = 0;
		if (!row.from_table)
		{
			stored = row;
			copies++;
		}

		/* On a standby, a TID that we cannot see may have been removed and used again. */
		if (copies > 1 && (verifier->quiet || row.from_table))
			report(verifier, &row, stored.block, "is in the index twice");
		if (copies == 0)
			report(verifier, &row,
				   row.node == ANN_NO_NODE
					   ? ANN_META_BLOCK
					   : ann_directory_find(verifier->store, ANN_FAMILY_ROWS,
											ann_row_place(verifier->store, row.node).page),
				   "is missing from the index");

		if (row.from_table)
			compare_rows(verifier, &stored, &row);
		else if (check_pointers && !has_line_pointer(heap, heap_blocks, &row))
			report(verifier, &row, row.block, "is in the index, but not in the table");
	}
}

/* The index's rows must have been added.  Ends the sort. */
void
ann_verify_table(AnnVerifier *verifier)
{
	MemoryContext row_context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg verify row", ALLOCSET_DEFAULT_SIZES);

	scan_table(verifier, row_context);
	tuplesort_performsort(verifier->rows);
	merge_rows(verifier, row_context);
	tuplesort_end(verifier->rows);
}
