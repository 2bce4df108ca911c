/*
 * info.c
 *	  annpg_index_info(): what an index holds, and where its bytes go.
 */
#include "postgres.h"

#include "access/genam.h"
#include "commands/defrem.h"
#include "compat.h"
#include "funcapi.h"
#include "index/open.h"
#include "index/options.h"
#include "storage/usage.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define INFO_COLUMNS 18

static Datum
bytes_of(int64 pages)
{
	return Int64GetDatum(pages * BLCKSZ);
}

static void
describe(AnnStore *store, const AnnUsage *usage, Datum *values)
{
	const AnnShape *shape = &store->meta.shape;
	const uint32 *pages = usage->family_pages;
	int64 links = 0;
	int64 other = usage->pages;
	int i = 0;

	for (int layer = 0; layer < ANN_MAX_LAYERS; layer++)
		links += pages[ANN_FAMILY_LINKS + layer];
	other -= links + pages[ANN_FAMILY_CODES] + pages[ANN_FAMILY_STEERING] + pages[ANN_FAMILY_ROWS] +
			 pages[ANN_FAMILY_OVERFLOW] + pages[ANN_FAMILY_TIDMAP];

	values[i++] = CStringGetTextDatum(get_am_name(store->rel->rd_rel->relam));
	values[i++] = Int32GetDatum((int32) shape->dims);
	values[i++] = CStringGetTextDatum(
		ann_quantizer_name(ann_store_steers(store) ? shape->steering : shape->quantizer));
	values[i++] = Int32GetDatum(shape->degree);
	values[i++] = Int32GetDatum((int32) store->meta.version);
	values[i++] = Int64GetDatum((int64) usage->rows);
	values[i++] = Int64GetDatum(usage->nodes);
	values[i++] = Int64GetDatum(usage->tombstones);
	values[i++] = Int64GetDatum(usage->free_slots);
	values[i++] = Float8GetDatum(ann_usage_reclaimable(usage) / usage->pages);
	values[i++] = bytes_of(usage->pages);
	values[i++] = bytes_of(pages[ANN_FAMILY_CODES]);
	values[i++] = bytes_of(pages[ANN_FAMILY_STEERING]);
	values[i++] = bytes_of(links);
	values[i++] = bytes_of(pages[ANN_FAMILY_ROWS]);
	values[i++] = bytes_of(pages[ANN_FAMILY_OVERFLOW]);
	values[i++] = bytes_of(pages[ANN_FAMILY_TIDMAP]);
	values[i++] = bytes_of(other);
	Assert(i == INFO_COLUMNS);
}

static void
check_rights(Oid table)
{
	if (!ann_may_count_rows(table))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied for table %s", get_rel_name(table)),
						errdetail("Only roles that can read all of its rows, and members of "
								  "\"pg_stat_scan_tables\", may inspect its indexes.")));
}

PG_FUNCTION_INFO_V1(ann_index_info);

Datum
ann_index_info(PG_FUNCTION_ARGS)
{
	Relation index = ann_open_named_index(PG_GETARG_OID(0), AccessShareLock, check_rights);
	Datum values[INFO_COLUMNS];
	bool nulls[INFO_COLUMNS] = {0};
	TupleDesc columns;
	AnnStore *store;
	AnnUsage usage;

	ann_refuse_partitioned(index);
	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE ||
		columns->natts != INFO_COLUMNS)
		elog(ERROR, "the function's declaration does not match the library");

	store = ann_store_open(index);
	ann_usage_count(store, &usage);
	describe(store, &usage, values);
	index_close(index, NoLock);
	PG_RETURN_DATUM(HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(columns), values, nulls)));
}
