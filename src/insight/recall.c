/*
 * recall.c
 *	  annpg_recall(): recall and latency on the user's own data.
 *
 * The searches are ordinary queries, so they measure what an application gets.
 * A row of the index is an easier query than a new vector, because its own edges
 * lead to its neighbours.  So each search is made as if that node were not there.
 */
#include "postgres.h"

#include <math.h>

#include "access/genam.h"
#include "access/heapam.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "compat.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "index/open.h"
#include "index/options.h"
#include "insight/samples.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "storage/tidmap.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/rls.h"

#define MAX_K 1000
#define MAX_SAMPLES 1000

/* The ladder: the session's beam width times these powers of two. */
#define LOWEST_RUNG (-2)
#define HIGHEST_RUNG 3

typedef struct Trial
{
	List *samples;
	SPIPlanPtr search;
	int k;
} Trial;

typedef struct Outcome
{
	double recall;
	double margin; /* two standard errors; NaN from a single sample */
	double milliseconds;
} Outcome;

/* While the function runs, the planner sees no annpg index but these. */
static List *measured_indexes;
static get_relation_info_hook_type next_relation_info_hook;

static void
hide_other_indexes(PlannerInfo *root, Oid table, bool inherited, RelOptInfo *rel)
{
	ListCell *cell;

	if (next_relation_info_hook != NULL)
		next_relation_info_hook(root, table, inherited, rel);
	if (measured_indexes == NIL)
		return;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);

		if (index->amcanorderbyop && !list_member_oid(measured_indexes, index->indexoid))
			rel->indexlist = foreach_delete_current(rel->indexlist, cell);
	}
}

static void
install_hook(void)
{
	static bool installed = false;

	if (installed)
		return;
	next_relation_info_hook = get_relation_info_hook;
	get_relation_info_hook = hide_other_indexes;
	installed = true;
}

/* Until the function returns. */
static void
set_option(const char *name, const char *value)
{
	set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

static void
check_argument(const char *name, int value, int most)
{
	if (value < 1 || value > most)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("%s must be between 1 and %d", name, most)));
}

/*
 * A caller under row security stays who they are, since that decides their rows, and
 * their own queries run the owner's code anyway.
 */
static void
assume_role(Relation index, int security)
{
	if (check_enable_rls(index->rd_index->indrelid, InvalidOid, false) != RLS_ENABLED)
		ann_become_owner(index, security | SECURITY_NOFORCE_RLS);
}

/* What an index knows the row by: the start of its HOT chain. */
static ItemPointerData
indexed_tid(AnnRowId row)
{
	Relation table = table_open(row.table, NoLock);

	if (table->rd_tableam == GetHeapamTableAmRoutine())
	{
		OffsetNumber roots[MaxHeapTuplesPerPage];
		Buffer buffer = ReadBuffer(table, ItemPointerGetBlockNumber(&row.tid));

		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		heap_get_root_tuples(BufferGetPage(buffer), roots);
		UnlockReleaseBuffer(buffer);
		row.tid.ip_posid = roots[row.tid.ip_posid - 1];
	}
	table_close(table, NoLock);
	return row.tid;
}

/* A node that other rows share would be there without the sample, and so it stays. */
static void
find_own_nodes(List *samples, Oid index_id)
{
	Relation index = index_open(index_id, AccessShareLock);
	AnnStore *store = NULL;
	ListCell *cell;

	foreach(cell, samples)
	{
		AnnSample *sample = lfirst(cell);
		ItemPointerData tid;
		AnnNodeId node;

		if (sample->has_twin || sample->row.table != index->rd_index->indrelid)
			continue;
		if (store == NULL)
			store = ann_store_open(index);
		tid = indexed_tid(sample->row);
		ann_tidmap_find(store, &tid, 1, &node);
		if (node != ANN_NO_NODE && !ann_node_is_list(node))
			sample->node = (AnnLeftOut){index_id, node};
	}
	index_close(index, NoLock);
}

static SPIPlanPtr
prepare_search(const AnnIndexedRows *rows)
{
	Oid types[] = {rows->type, INT8OID};
	StringInfoData sql;
	SPIPlanPtr plan;

	initStringInfo(&sql);
	appendStringInfoString(&sql, ANN_ROW_ID_SQL ", ");
	generate_operator_clause(&sql, rows->vector, rows->type, rows->distance, "$1", rows->type);
	appendStringInfo(&sql, " %s ORDER BY 3 LIMIT $2", rows->source);

	set_option("enable_indexscan", "on");
	set_option("enable_seqscan", "off");
	set_option("enable_sort", "off");
	set_option("jit", "off");
	plan = SPI_prepare_cursor(sql.data, lengthof(types), types, CURSOR_OPT_GENERIC_PLAN);
	if (plan == NULL)
		elog(ERROR, "SPI_prepare_cursor failed: %s", SPI_result_code_string(SPI_result));
	return plan;
}

/* A row that ties with the last true neighbour is as good as that one. */
static double
share_found(const AnnSample *sample, const SPITupleTable *answer)
{
	int found = 0;

	for (uint64 i = 0; i < answer->numvals; i++)
	{
		bool isnull;
		Datum distance = SPI_getbinval(answer->vals[i], answer->tupdesc, 3, &isnull);

		found += !isnull && DatumGetFloat8(distance) <= sample->radius &&
				 !ann_same_row(ann_row_id(answer->vals[i], answer->tupdesc), sample->row);
	}
	return (double) Min(found, sample->neighbours) / sample->neighbours;
}

static Outcome
search_all(const Trial *trial)
{
	double count = list_length(trial->samples);
	double sum = 0;
	double squares = 0;
	instr_time elapsed;
	ListCell *cell;

	INSTR_TIME_SET_ZERO(elapsed);
	foreach(cell, trial->samples)
	{
		AnnSample *sample = lfirst(cell);
		int limit = trial->k + !OidIsValid(sample->node.index); /* room for its own row */
		Datum arguments[] = {sample->vector, Int64GetDatum(limit)};
		instr_time start;
		instr_time end;
		double share;

		ann_left_out = sample->node;
		INSTR_TIME_SET_CURRENT(start);
		if (SPI_execute_plan(trial->search, arguments, NULL, true, 0) != SPI_OK_SELECT)
			elog(ERROR, "SPI_execute_plan failed");
		INSTR_TIME_SET_CURRENT(end);
		INSTR_TIME_ACCUM_DIFF(elapsed, end, start);

		share = share_found(sample, SPI_tuptable);
		sum += share;
		squares += share * share;
		SPI_freetuptable(SPI_tuptable);
	}
	return (Outcome){sum / count,
					 2 * sqrt(Max(squares - sum * sum / count, 0) / (count - 1) / count),
					 INSTR_TIME_GET_MILLISEC(elapsed) / count};
}

static void
climb_ladder(const Trial *trial, const char *setting, ReturnSetInfo *result)
{
	int current = pg_strtoint32(GetConfigOption(setting, false, false));

	for (int rung = LOWEST_RUNG; rung <= HIGHEST_RUNG; rung++)
	{
		int beam = (int) ldexp(current, rung);
		char *value = psprintf("%d", beam);
		Outcome outcome;

		/* Skip a width that is out of the setting's range. */
		if (beam == 0 || !set_config_option(setting, value, PGC_USERSET, PGC_S_SESSION,
											GUC_ACTION_SAVE, true, DEBUG5, false))
			continue;

		/* The first pass brings in the pages, or each rung would pay for those that it adds. */
		search_all(trial);
		outcome = search_all(trial);
		tuplestore_putvalues(
			result->setResult, result->setDesc,
			(Datum[]){CStringGetTextDatum(setting), Int32GetDatum(beam),
					  BoolGetDatum(beam == current), Float8GetDatum(outcome.recall),
					  Float8GetDatum(outcome.margin), Float8GetDatum(outcome.milliseconds)},
			(bool[]){false, false, false, false, isnan(outcome.margin), false});
	}
}

static void
measure(Relation index, int k, int samples, ReturnSetInfo *result)
{
	AnnIndexedRows rows = ann_indexed_rows(index);
	Trial trial = {.k = k};
	ListCell *cell;

	trial.samples = ann_draw_samples(&rows, samples, k);
	if (trial.samples == NIL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("index \"%s\" has too few vectors to measure",
							   RelationGetRelationName(index))));
	foreach(cell, measured_indexes)
		find_own_nodes(trial.samples, lfirst_oid(cell));
	trial.search = prepare_search(&rows);
	climb_ladder(&trial, ann_index_beam_setting(index), result);
}

PG_FUNCTION_INFO_V1(ann_recall);

Datum
ann_recall(PG_FUNCTION_ARGS)
{
	Relation index = ann_open_named_index(PG_GETARG_OID(0), AccessShareLock, ann_require_select);
	int k = PG_GETARG_INT32(1);
	int samples = PG_GETARG_INT32(2);
	List *outer_indexes = measured_indexes;
	int nest_level = NewGUCNestLevel();
	Oid caller;
	int security;

	check_argument("k", k, MAX_K);
	check_argument("samples", samples, MAX_SAMPLES);
	InitMaterializedSRF(fcinfo, 0);
	install_hook();

	/* An abort restores the user and the settings. */
	GetUserIdAndSecContext(&caller, &security);
	assume_role(index, security);
	SPI_connect();
	PG_TRY();
	{
		measured_indexes = find_all_inheritors(RelationGetRelid(index), NoLock, NULL);
		measure(index, k, samples, (ReturnSetInfo *) fcinfo->resultinfo);
	}
	PG_FINALLY();
	{
		measured_indexes = outer_indexes;
		ann_left_out.index = InvalidOid;
	}
	PG_END_TRY();
	SPI_finish();
	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(caller, security);

	index_close(index, NoLock);
	return (Datum) 0;
}
