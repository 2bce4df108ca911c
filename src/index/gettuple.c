/*
 * gettuple.c
 *	  The scan as a plain Index Scan drives it.
 *
 * This interface says nothing of the LIMIT, or of what the executor will filter
 * out, so only an exhaustive search can promise full results through it.  The
 * planner uses it only where the ANN Index Scan is not to be had.
 */
#include "postgres.h"

#include <math.h>

#include "access/relscan.h"
#include "executor/executor.h"
#include "index/am.h"
#include "index/options.h"
#include "index/scan.h"
#include "utils/memutils.h"

typedef struct PlainScan
{
	MemoryContext context;      /* of the descriptor */
	MemoryContext scan_context; /* reset by a rescan */
	AnnHeapReader *reader;
	AnnScan *scan;
	AnnScanStats stats;
} PlainScan;

IndexScanDesc
ann_begin_scan(Relation index, int nkeys, int norderbys)
{
	IndexScanDesc desc = RelationGetIndexScan(index, nkeys, norderbys);
	PlainScan *plain = palloc0(sizeof(PlainScan));

	plain->context = CurrentMemoryContext;
	plain->scan_context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg scan", ALLOCSET_DEFAULT_SIZES);
	desc->opaque = plain;
	return desc;
}

static void
stop_scan(PlainScan *plain)
{
	if (plain->scan != NULL)
		ann_scan_end(plain->scan);
	plain->scan = NULL;
	MemoryContextReset(plain->scan_context);
}

void
ann_rescan(IndexScanDesc desc, ScanKey keys, int nkeys, ScanKey orderbys, int norderbys)
{
	stop_scan(desc->opaque);
	if (keys != NULL && desc->numberOfKeys > 0)
		memmove(desc->keyData, keys, desc->numberOfKeys * sizeof(ScanKeyData));
	if (orderbys != NULL && desc->numberOfOrderBys > 0)
		memmove(desc->orderByData, orderbys, desc->numberOfOrderBys * sizeof(ScanKeyData));
}

static void
start_scan(IndexScanDesc desc)
{
	PlainScan *plain = desc->opaque;
	bool walks = ann_stream_cursors || ann_forced_strategy != ANN_STRATEGY_AUTO;
	AnnScanRequest request = {.radius = INFINITY,
							  .limit = walks ? ANN_UNKNOWN_LIMIT : ANN_NO_LIMIT,
							  .keys = desc->keyData,
							  .nkeys = desc->numberOfKeys,
							  .expected_share = 1,
							  .key_share = 1,
							  .stats = &plain->stats};

	/* The planner refuses both. */
	if (desc->numberOfOrderBys > 1 || desc->xs_want_itup)
		elog(ERROR, "index \"%s\" cannot serve this scan",
			 RelationGetRelationName(desc->indexRelation));

	if (plain->reader == NULL)
	{
		MemoryContextSwitchTo(plain->context);
		plain->reader = ann_heap_begin(desc->heapRelation, desc->indexRelation, desc->xs_snapshot,
									   table_slot_create(desc->heapRelation, NULL));
		MemoryContextSwitchTo(plain->scan_context);
	}
	request.reader = plain->reader;
	if (desc->numberOfOrderBys == 1 && !(desc->orderByData[0].sk_flags & SK_ISNULL))
		request.query = PG_DETOAST_DATUM(desc->orderByData[0].sk_argument);

	ann_count_index_search(desc);
	plain->scan = ann_scan_begin(&request);
}

bool
ann_get_tuple(IndexScanDesc desc, ScanDirection direction)
{
	PlainScan *plain = desc->opaque;
	MemoryContext caller = MemoryContextSwitchTo(plain->scan_context);
	NullableDatum distance;
	bool found;

	if (plain->scan == NULL)
		start_scan(desc);
	found = ann_scan_next(plain->scan, &desc->xs_heaptid, &distance);
	desc->xs_recheck = desc->numberOfKeys > 0;
	desc->xs_recheckorderby = false;
	MemoryContextSwitchTo(caller);
	return found;
}

void
ann_end_scan(IndexScanDesc desc)
{
	PlainScan *plain = desc->opaque;

	stop_scan(plain);
	MemoryContextDelete(plain->scan_context);
	if (plain->reader != NULL)
	{
		ExecDropSingleTupleTableSlot(plain->reader->slot);
		ann_heap_end(plain->reader);
	}
	pfree(plain);
}
