/*
 * quals.c
 *	  Sorting a table's quals by when and how the scan can test them.
 *
 * Every qual is run on the heap row, whatever else is done with it.  So key
 * columns, bitmaps and bounds only have to rule rows out, and an EvalPlanQual
 * recheck has all that it needs.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "planner/cost.h"
#include "planner/plan.h"
#include "utils/lsyscache.h"

static bool
uses_distance(Node *node, AnnPlan *plan)
{
	AnnDistanceCall call;

	if (node == NULL)
		return false;
	if (ann_match_distance_call(node, plan->functions, &call) &&
		(equal(call.arguments[0], plan->vector) || equal(call.arguments[1], plan->vector)))
		return true;
	return expression_tree_walker(node, uses_distance, plan);
}

/* What such a subplan calls is out of sight, and may be volatile. */
static bool
runs_subplan_per_row(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, SubPlan) && !((SubPlan *) node)->useHashTable)
		return true;
	return expression_tree_walker(node, runs_subplan_per_row, context);
}

/* As order_qual_clauses() has it, less its favour to cheap leakproof quals. */
static bool
runs_before(const RestrictInfo *a, const RestrictInfo *b)
{
	if (a->security_level != b->security_level)
		return a->security_level < b->security_level;
	return a->eval_cost.per_tuple < b->eval_cost.per_tuple;
}

/* The sort is stable, so that quals of equal cost keep the order that they were written in. */
static List *
order_quals(PlannerInfo *root, List *restrictions)
{
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, restrictions)
	{
		RestrictInfo *qual = lfirst_node(RestrictInfo, cell);
		int position = list_length(ordered);
		QualCost cost;

		/* A Result node above the scan tests these. */
		if (qual->pseudoconstant)
			continue;
		cost_qual_eval_node(&cost, (Node *) qual, root);
		while (position > 0 && runs_before(qual, list_nth(ordered, position - 1)))
			position--;
		ordered = list_insert_nth(ordered, position, qual);
	}
	return ordered;
}

/* Return the index's key column that the expression is, or 0. */
static int
key_column(Node *expr, IndexOptInfo *index)
{
	for (int column = 1; column < index->nkeycolumns; column++)
		if (match_index_to_operand(expr, column, index))
			return column;
	return 0;
}

/* Return the key column if "expr opno argument" is a condition that it can test. */
static int
match_comparison(IndexOptInfo *index, Node *expr, Oid opno, Oid collation, Node *argument)
{
	int column = key_column(expr, index);

	if (column == 0 || !OidIsValid(opno) || !op_in_opfamily(opno, index->opfamily[column]))
		return 0;
	if (OidIsValid(index->indexcollations[column]) && index->indexcollations[column] != collation)
		return 0;
	return ann_is_row_independent(argument) && !contain_subplans(argument) ? column : 0;
}

/* Spell a test of a boolean as a comparison, and leave anything else alone. */
static Node *
as_comparison(Node *qual, IndexOptInfo *index)
{
	Node *expr = qual;
	bool value = true;

	if (is_notclause(qual))
	{
		expr = (Node *) get_notclausearg(qual);
		value = false;
	}
	else if (IsA(qual, BooleanTest) && (((BooleanTest *) qual)->booltesttype == IS_TRUE ||
										((BooleanTest *) qual)->booltesttype == IS_FALSE))
	{
		expr = (Node *) ((BooleanTest *) qual)->arg;
		value = ((BooleanTest *) qual)->booltesttype == IS_TRUE;
	}
	if (key_column(expr, index) == 0)
		return qual;
	return (Node *) make_opclause(BooleanEqualOperator, BOOLOID, false, (Expr *) expr,
								  (Expr *) makeBoolConst(value, false), InvalidOid, InvalidOid);
}

/* Return the key column that can test the qual, or 0, and put that column on its left. */
static int
match_key_qual(IndexOptInfo *index, Node **qual)
{
	*qual = as_comparison(*qual, index);

	if (IsA(*qual, NullTest) && !((NullTest *) *qual)->argisrow)
		return key_column((Node *) ((NullTest *) *qual)->arg, index);

	if (IsA(*qual, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *) *qual)->useOr)
	{
		ScalarArrayOpExpr *any = (ScalarArrayOpExpr *) *qual;

		return match_comparison(index, linitial(any->args), any->opno, any->inputcollid,
								lsecond(any->args));
	}

	if (is_opclause(*qual) && list_length(((OpExpr *) *qual)->args) == 2)
	{
		OpExpr *op = (OpExpr *) *qual;
		Node *left = linitial(op->args);
		Node *right = lsecond(op->args);
		int column = match_comparison(index, left, op->opno, op->inputcollid, right);

		if (column != 0)
			return column;
		column = match_comparison(index, right, get_commutator(op->opno), op->inputcollid, left);
		if (column != 0)
		{
			*qual = (Node *) copyObject(op);
			CommuteOpExpr((OpExpr *) *qual);
		}
		return column;
	}
	return 0;
}

/* Returns whether a key column can test it. */
static bool
add_key_qual(IndexOptInfo *index, RestrictInfo *restriction, AnnPlan *plan)
{
	Node *qual = (Node *) restriction->clause;
	int count = list_length(plan->key_quals);

	if (index->nkeycolumns == 1 || count == lengthof(plan->key_columns) ||
		!restriction_is_securely_promotable(restriction, index->rel))
		return false;
	plan->key_columns[count] = match_key_qual(index, &qual);
	if (plan->key_columns[count] == 0)
		return false;
	plan->key_quals = lappend(plan->key_quals, qual);
	return true;
}

/* The share of the index's rows that the quals pass. */
static double
share_passing(PlannerInfo *root, IndexOptInfo *index, List *restrictions)
{
	/* That leaves out what the index's predicate implies. */
	List *unknown = list_intersection(restrictions, index->indrestrictinfo);
	Selectivity share =
		clauselist_selectivity(root, unknown, (int) index->rel->relid, JOIN_INNER, NULL);

	return Max(share, 1 / Max(index->tuples, 1));
}

/* Fills in the quals, their share and time, and the share of the heap source. */
void
ann_plan_quals(PlannerInfo *root, IndexOptInfo *index, AnnPlan *plan)
{
	Index late_level = UINT_MAX;
	List *early = NIL;
	List *keyed = NIL;
	List *repeatable = NIL;
	ListCell *cell;

	foreach(cell, order_quals(root, index->rel->baserestrictinfo))
	{
		RestrictInfo *restriction = lfirst(cell);
		Node *qual = (Node *) restriction->clause;

		/* No qual may overtake one of a lower security level. */
		if (restriction->security_level > late_level || uses_distance(qual, plan))
		{
			late_level = Min(late_level, restriction->security_level);
			plan->late_quals = lappend(plan->late_quals, qual);
			continue;
		}

		if (list_length(repeatable) == list_length(early) && !contain_volatile_functions(qual) &&
			!runs_subplan_per_row(qual, NULL))
			repeatable = lappend(repeatable, restriction);
		early = lappend(early, restriction);
		plan->early_quals = lappend(plan->early_quals, qual);
		plan->qual_time += ann_qual_time(restriction->eval_cost.per_tuple);
		if (add_key_qual(index, restriction, plan))
			keyed = lappend(keyed, restriction);
	}

	plan->expected_share = share_passing(root, index, early);
	plan->key_share = share_passing(root, index, keyed);
	plan->repeatable_quals = list_length(repeatable);
	if (repeatable != NIL)
		plan->sources[ANN_SOURCE_HEAP].share = share_passing(root, index, repeatable);
}
