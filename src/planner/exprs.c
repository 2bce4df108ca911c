/*
 * exprs.c
 *	  The expressions of an ANN Index Scan.
 *
 * The scan knows each row's distance, and computing it again would detoast the
 * vector again.  So where the target list and the quals mention the distance, the
 * copies that are compiled here have a CoerceToDomainValue instead, which reads a
 * value from the expression context.  Unlike a custom_scan_tlist, that leaves the
 * scan's rows in the table's shape, as EvalPlanQual needs them.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "planner/node.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

static bool
changes_between_scans(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubPlan) || (IsA(node, Param) && ((Param *) node)->paramkind != PARAM_EXTERN))
		return true;
	return expression_tree_walker(node, changes_between_scans, context);
}

static NullableDatum
evaluate(AnnScanState *state, ExprState *expr)
{
	NullableDatum result;

	result.value =
		ExecEvalExprSwitchContext(expr, state->custom.ss.ps.ps_ExprContext, &result.isnull);
	return result;
}

/* Clients often bind one vector to several parameters. */
static bool
is_query(AnnScanState *state, Node *expr)
{
	NullableDatum ours;
	NullableDatum theirs;

	if (equal(expr, state->plan.query))
		return true;
	if (state->reader == NULL || !ann_is_row_independent(expr) ||
		changes_between_scans(expr, NULL) || changes_between_scans(state->plan.query, NULL))
		return false;

	ours = evaluate(state, state->query);
	theirs = evaluate(state, ExecInitExpr((Expr *) expr, &state->custom.ss.ps));
	return !ours.isnull && !theirs.isnull && datum_image_eq(ours.value, theirs.value, false, -1);
}

static Node *
replace_distance(Node *node, AnnScanState *state)
{
	AnnDistanceCall call;

	if (node == NULL)
		return NULL;
	if (ann_match_distance_call(node, state->plan.functions, &call))
		for (int side = 0; side < 2; side++)
		{
			CoerceToDomainValue *known;

			if (!equal(call.arguments[side], state->plan.vector) ||
				!is_query(state, call.arguments[1 - side]))
				continue;

			known = makeNode(CoerceToDomainValue);
			known->typeId = FLOAT8OID;
			known->typeMod = -1;
			known->location = -1;
			if (!call.negated)
				return (Node *) known;
			return (Node *) makeFuncExpr(F_FLOAT8UM, FLOAT8OID, list_make1(known), InvalidOid,
										 InvalidOid, COERCE_EXPLICIT_CALL);
		}
	return expression_tree_mutator(node, replace_distance, state);
}

void
ann_set_distance(AnnScanState *state, NullableDatum distance)
{
	ExprContext *context = state->custom.ss.ps.ps_ExprContext;

	context->domainValue_datum = distance.value;
	context->domainValue_isNull = distance.isnull;
}

/* Returns the argument's expression, if there is one. */
static Expr *
init_key(AnnScanState *state, ScanKey key, Node *qual, int column)
{
	bool is_array = IsA(qual, ScalarArrayOpExpr);
	ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) qual;
	OpExpr *op = (OpExpr *) qual;
	Oid left_type;
	Oid right_type;
	int strategy;

	if (IsA(qual, NullTest))
	{
		bool is_null = ((NullTest *) qual)->nulltesttype == IS_NULL;

		ScanKeyEntryInitialize(key, SK_ISNULL | (is_null ? SK_SEARCHNULL : SK_SEARCHNOTNULL),
							   (AttrNumber) (column + 1), InvalidStrategy, InvalidOid, InvalidOid,
							   InvalidOid, 0);
		return NULL;
	}

	get_op_opfamily_properties(is_array ? any->opno : op->opno, state->index->rd_opfamily[column],
							   false, &strategy, &left_type, &right_type);
	ScanKeyEntryInitialize(key, is_array ? SK_SEARCHARRAY : 0, (AttrNumber) (column + 1), strategy,
						   right_type, is_array ? any->inputcollid : op->inputcollid,
						   is_array ? any->opfuncid : op->opfuncid, 0);
	return lsecond(is_array ? any->args : op->args);
}

static void
init_keys(AnnScanState *state)
{
	ListCell *cell;

	state->keys = palloc(list_length(state->plan.key_quals) * sizeof(ScanKeyData));
	foreach(cell, state->plan.key_quals)
	{
		int i = foreach_current_index(cell);
		Expr *argument = init_key(state, &state->keys[i], lfirst(cell), state->plan.key_columns[i]);

		state->key_arguments =
			lappend(state->key_arguments, ExecInitExpr(argument, &state->custom.ss.ps));
	}
}

static void
init_quals(AnnScanState *state)
{
	PlanState *node = &state->custom.ss.ps;
	List *late = (List *) replace_distance((Node *) state->plan.late_quals, state);
	List *bounds = NIL;
	ListCell *cell;

	foreach(cell, late)
		if (ann_is_upper_bound(lfirst(cell), T_CoerceToDomainValue))
			bounds = lappend(bounds, lfirst(cell));

	/* The early quals are compiled in two parts, so that no subplan is set up twice. */
	state->repeatable_quals = ExecInitQual(
		list_truncate(list_copy(state->plan.early_quals), state->plan.repeatable_quals), node);
	state->early_quals =
		ExecInitQual(list_copy_tail(state->plan.early_quals, state->plan.repeatable_quals), node);
	state->late_quals = ExecInitQual(late, node);
	state->bounds = ExecInitQual(bounds, node);
}

/* The caller has set up the scan slot; this replaces the projection that core made for another. */
void
ann_init_expressions(AnnScanState *state)
{
	PlanState *node = &state->custom.ss.ps;

	node->subPlan = NIL;
	state->query = ExecInitExpr((Expr *) state->plan.query, node);
	state->limit = ExecInitExpr((Expr *) state->plan.limit, node);
	state->offset = ExecInitExpr((Expr *) state->plan.offset, node);
	init_quals(state);
	if (state->index != NULL)
		init_keys(state);

	if (node->ps_ResultTupleSlot == NULL)
		ExecInitResultSlot(node, &TTSOpsVirtual);
	node->ps_ProjInfo = ExecBuildProjectionInfo(
		(List *) replace_distance((Node *) node->plan->targetlist, state), node->ps_ExprContext,
		node->ps_ResultTupleSlot, node, state->custom.ss.ss_ScanTupleSlot->tts_tupleDescriptor);
}

/* The vector is a copy in the current context, or NULL. */
const AnnValue *
ann_evaluate_query(AnnScanState *state)
{
	NullableDatum query = evaluate(state, state->query);

	return query.isnull ? NULL : PG_DETOAST_DATUM_COPY(query.value);
}

/* A negative LIMIT or OFFSET is the Limit node's to refuse. */
static int64
evaluate_limit(AnnScanState *state)
{
	NullableDatum limit = {0, true};
	NullableDatum offset = {0, true};

	if (state->limit != NULL)
		limit = evaluate(state, state->limit);
	if (state->offset != NULL)
		offset = evaluate(state, state->offset);
	if (offset.isnull)
		offset.value = Int64GetDatum(0);

	if (limit.isnull || (uint64) DatumGetInt64(limit.value) > PG_INT32_MAX ||
		(uint64) DatumGetInt64(offset.value) > PG_INT32_MAX)
		return ANN_NO_LIMIT;
	return DatumGetInt64(limit.value) + DatumGetInt64(offset.value) + state->plan.lookahead;
}

/*
 * The least distance at which the bounds fail.  They are monotonic, so halving
 * finds it, with none of the rounding that solving them would have.
 */
static double
evaluate_radius(AnnScanState *state)
{
	uint32 low = ann_ranked(-FLT_MAX, 0) >> 32;
	uint32 high = ann_ranked(INFINITY, 0) >> 32;

	while (state->bounds != NULL && low < high)
	{
		uint32 middle = low + (high - low) / 2;
		double distance = ann_ranked_distance((uint64) middle << 32);

		ann_set_distance(state, (NullableDatum){Float8GetDatum(distance), false});
		if (ExecQual(state->bounds, state->custom.ss.ps.ps_ExprContext))
			low = middle + 1;
		else
			high = middle;
	}
	return ann_ranked_distance((uint64) high << 32);
}

/* Fill in what depends on parameters.  Values are put in the current context. */
void
ann_evaluate_request(AnnScanState *state, AnnScanRequest *request)
{
	ListCell *cell;

	request->query = ann_evaluate_query(state);
	request->limit = evaluate_limit(state);
	request->radius = evaluate_radius(state);
	request->keys = state->keys;
	request->nkeys = list_length(state->key_arguments);

	foreach(cell, state->key_arguments)
	{
		ScanKey key = &state->keys[foreach_current_index(cell)];
		ExprState *expr = lfirst(cell);
		NullableDatum argument;
		int16 length;
		bool by_value;

		if (expr == NULL)
			continue;
		argument = evaluate(state, expr);
		get_typlenbyval(exprType((Node *) expr->expr), &length, &by_value);
		key->sk_flags = (key->sk_flags & ~SK_ISNULL) | (argument.isnull ? SK_ISNULL : 0);
		if (!argument.isnull)
			key->sk_argument = datumCopy(argument.value, by_value, length);
	}
}
