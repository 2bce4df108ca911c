/*
 * node.c
 *	  The ANN Index Scan node at run time.
 *
 * It exists because a plain Index Scan tells an index neither the LIMIT nor the
 * quals, and computes every distance a second time.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "pgstat.h"
#include "planner/node.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

/*
 * A scan's memory grows with its index.  In many small blocks, malloc() would hand it
 * back to the kernel after each query, and the next one would fault it in again.
 */
static Size
scan_block_size(Relation index)
{
	return Min(ALLOCSET_DEFAULT_INITSIZE + 64 * (Size) (BlockNumber) index->rd_rel->relpages,
			   1024 * 1024);
}

static void
open_index(AnnScanState *state, EState *estate)
{
	ScanState *node = &state->custom.ss;
	Index relid = ((Scan *) node->ps.plan)->scanrelid;

	state->index = index_open(state->plan.index, exec_rt_fetch(relid, estate)->rellockmode);
	state->reader = ann_heap_begin(node->ss_currentRelation, state->index, estate->es_snapshot,
								   node->ss_ScanTupleSlot);
	state->scan_context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg scan", ALLOCSET_DEFAULT_INITSIZE,
							  scan_block_size(state->index), ALLOCSET_DEFAULT_MAXSIZE);

	state->sources[ANN_SOURCE_BITMAP].list = ann_list_from_indexes;
	state->sources[ANN_SOURCE_HEAP].list = ann_list_from_heap;
	for (int i = 0; i < ANN_MAX_TID_SOURCES; i++)
	{
		state->sources[i].arg = state;
		state->sources[i].cost = state->plan.sources[i];
	}
}

static void
begin_node(CustomScanState *node, EState *estate, int eflags)
{
	AnnScanState *state = (AnnScanState *) node;
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	Relation heap = node->ss.ss_currentRelation;

	ann_plan_unpack(&state->plan, plan->custom_exprs, plan->custom_private);

	/* Core has made a virtual slot, but the rows come from the table. */
	ExecInitScanTupleSlot(estate, &node->ss, RelationGetDescr(heap), table_slot_callbacks(heap));
	if (!(eflags & EXEC_FLAG_EXPLAIN_ONLY))
		open_index(state, estate);
	ann_init_expressions(state);

	if (plan->custom_plans != NIL)
		node->custom_ps = list_make1(ExecInitNode(linitial(plan->custom_plans), estate, eflags));
}

static bool
test_row(void *arg)
{
	AnnScanState *state = arg;
	ExprContext *context = state->custom.ss.ps.ps_ExprContext;

	context->ecxt_scantuple = state->reader->slot;
	return ExecQualAndReset(state->repeatable_quals, context) &&
		   ExecQualAndReset(state->early_quals, context);
}

static bool
test_distance(void *arg, NullableDatum distance)
{
	AnnScanState *state = arg;
	ExprContext *context = state->custom.ss.ps.ps_ExprContext;

	context->ecxt_scantuple = state->reader->slot;
	ann_set_distance(state, distance);
	return ExecQualAndReset(state->late_quals, context);
}

static void
start_scan(AnnScanState *state)
{
	AnnScanRequest request = {.reader = state->reader,
							  .nulls_first = state->plan.nulls_first,
							  .nans_first = state->plan.descending,
							  .test_row = state->plan.early_quals ? test_row : NULL,
							  .test_distance = state->late_quals ? test_distance : NULL,
							  .test_arg = state,
							  .expected_share = state->plan.expected_share,
							  .key_share = state->plan.key_share,
							  .qual_time = state->plan.qual_time,
							  .stats = &state->stats};

	for (int i = 0; i < ANN_MAX_TID_SOURCES; i++)
		request.sources[i] = state->sources[i].cost.share > 0 ? &state->sources[i] : NULL;
	ann_evaluate_request(state, &request);

	/* Any insert could change the result, as index_beginscan() would have noted. */
	PredicateLockRelation(state->index, state->reader->snapshot);
	state->searches++;
	state->scan = ann_scan_begin(&request);
}

static TupleTableSlot *
next_row(ScanState *node)
{
	AnnScanState *state = (AnnScanState *) node;
	MemoryContext caller = MemoryContextSwitchTo(state->scan_context);
	NullableDatum distance;
	ItemPointerData tid;
	bool found;

	if (state->scan == NULL)
		start_scan(state);
	found = ann_scan_next(state->scan, &tid, &distance);
	MemoryContextSwitchTo(caller);
	if (!found)
		return ExecClearTuple(node->ss_ScanTupleSlot);

	/* The scan has seen this row with this snapshot. */
	if (!ann_heap_fetch(state->reader, tid))
		elog(ERROR, "row (%u,%u) of \"%s\" is no longer visible", ItemPointerGetBlockNumber(&tid),
			 ItemPointerGetOffsetNumber(&tid), RelationGetRelationName(node->ss_currentRelation));
	pgstat_count_index_tuples(state->index, 1);
	pgstat_count_heap_fetch(state->index);
	ann_set_distance(state, distance);
	return node->ss_ScanTupleSlot;
}

/* EvalPlanQual brings its own row, in a slot of the same kind. */
static bool
recheck_row(ScanState *node, TupleTableSlot *slot)
{
	AnnScanState *state = (AnnScanState *) node;
	MemoryContext caller = MemoryContextSwitchTo(state->scan_context);
	bool passes;

	state->reader->slot = slot;
	passes = test_row(state) && test_distance(state, ann_heap_distance(state->reader,

																	   ann_evaluate_query(state)));
	state->reader->slot = node->ss_ScanTupleSlot;
	MemoryContextSwitchTo(caller);
	return passes;
}

static TupleTableSlot *
run_node(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

static void
stop_scan(AnnScanState *state)
{
	if (state->scan != NULL)
		ann_scan_end(state->scan);
	state->scan = NULL;
	MemoryContextReset(state->scan_context);
}

static void
rescan_node(CustomScanState *node)
{
	stop_scan((AnnScanState *) node);

	/* The child is rescanned if and when it is used. */
	if (node->custom_ps != NIL && node->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(linitial(node->custom_ps), node->ss.ps.chgParam);
	ExecScanReScan(&node->ss);
}

static void
end_node(CustomScanState *node)
{
	AnnScanState *state = (AnnScanState *) node;

	if (node->custom_ps != NIL)
		ExecEndNode(linitial(node->custom_ps));
	if (state->index == NULL)
		return;
	stop_scan(state);
	ann_heap_end(state->reader);
	index_close(state->index, NoLock);
}

static const CustomExecMethods exec_methods = {.CustomName = "ANN Index Scan",
											   .BeginCustomScan = begin_node,
											   .ExecCustomScan = run_node,
											   .EndCustomScan = end_node,
											   .ReScanCustomScan = rescan_node,
											   .ExplainCustomScan = ann_explain_scan};

static Node *
create_state(CustomScan *plan)
{
	AnnScanState *state = palloc0(sizeof(AnnScanState));

	NodeSetTag(state, T_CustomScanState);
	state->custom.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods ann_scan_methods = {.CustomName = "ANN Index Scan",
											.CreateCustomScanState = create_state};
