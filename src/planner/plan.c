/*
 * plan.c
 *	  Packing what the planner tells the ANN Index Scan into nodes that can be copied.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "compat.h"
#include "nodes/makefuncs.h"
#include "planner/plan.h"

/* The part of an AnnPlan that holds no pointers. */
#define PLAIN_START offsetof(AnnPlan, index)
#define PLAIN_SIZE (sizeof(AnnPlan) - PLAIN_START)

List *
ann_plan_exprs(const AnnPlan *plan)
{
	return list_concat(
		list_make5(plan->order, plan->vector, plan->query, plan->limit, plan->offset),
		list_make3(plan->early_quals, plan->late_quals, plan->key_quals));
}

List *
ann_plan_private(const AnnPlan *plan)
{
	bytea *bytes = palloc(VARHDRSZ + PLAIN_SIZE);

	SET_VARSIZE(bytes, VARHDRSZ + PLAIN_SIZE);
	memcpy(VARDATA(bytes), (const char *) plan + PLAIN_START, PLAIN_SIZE);
	return list_make1(
		makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(bytes), false, false));
}

void
ann_plan_unpack(AnnPlan *plan, List *exprs, List *private)
{
	const Const *bytes = linitial_node(Const, private);

	plan->order = list_nth(exprs, 0);
	plan->vector = list_nth(exprs, 1);
	plan->query = list_nth(exprs, 2);
	plan->limit = list_nth(exprs, 3);
	plan->offset = list_nth(exprs, 4);
	plan->early_quals = list_nth(exprs, 5);
	plan->late_quals = list_nth(exprs, 6);
	plan->key_quals = list_nth(exprs, 7);
	memcpy((char *) plan + PLAIN_START, VARDATA(DatumGetPointer(bytes->constvalue)), PLAIN_SIZE);
}
