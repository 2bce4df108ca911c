/*
 * limit.c
 *	  Finding out how many rows a query takes from the scan.
 *
 * A walk may leave out a near row, which is acceptable only to a query that asks
 * for the first few.  Where anything reads all of the rows, or might, the plan has
 * no limit, and the scan is exhaustive.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "index/options.h"
#include "index/scan.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/paths.h"
#include "planner/plan.h"
#include "utils/fmgroids.h"

static Node *
make_limit(double rows)
{
	return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
							  Int64GetDatum((int64) Min(rows, PG_INT32_MAX)), false,
							  FLOAT8PASSBYVAL);
}

/* Hybrid searches number their results; these functions read only one row ahead. */
static bool
windows_only_rank(const PlannerInfo *root)
{
	const Query *query = root->parse;
	WindowFuncLists *functions;
	ListCell *cell;

	if (list_length(query->windowClause) != 1 ||
		list_length(root->window_pathkeys) < list_length(root->sort_pathkeys))
		return false;

	functions = find_window_functions((Node *) root->processed_tlist, 1);
	foreach(cell, functions->windowFuncs[1])
	{
		Oid function = lfirst_node(WindowFunc, cell)->winfnoid;

		if (function != F_ROW_NUMBER && function != F_RANK_ && function != F_DENSE_RANK_)
			return false;
	}
	return pathkeys_contained_in(root->sort_pathkeys, root->window_pathkeys);
}

/* The planner turns min() and max() into a subquery with LIMIT 1, and marks it only by this name.
 */
static bool
stands_for_aggregate(const Query *query)
{
	const TargetEntry *first = query->targetList != NIL ? linitial(query->targetList) : NULL;

	return first != NULL && first->resname != NULL && strcmp(first->resname, "agg_target") == 0;
}

/* An outer join makes up a row of NULLs for each one that it does not get. */
static bool
is_outer_joined(const PlannerInfo *root, const RelOptInfo *rel)
{
	Relids relids = IS_OTHER_REL(rel) ? rel->top_parent_relids : rel->relids;
	ListCell *cell;

	foreach(cell, root->join_info_list)
	{
		const SpecialJoinInfo *join = lfirst(cell);

		if (bms_overlap(relids, join->syn_righthand) ||
			(join->jointype == JOIN_FULL && bms_overlap(relids, join->syn_lefthand)))
			return true;
	}
	return false;
}

/* Whether the query returns rows as it gets them, in the order of query_pathkeys. */
static bool
streams_rows(const PlannerInfo *root)
{
	const Query *query = root->parse;

	if (query->hasAggs || query->groupClause || query->groupingSets || root->hasHavingQual ||
		query->distinctClause || query->setOperations || stands_for_aggregate(query))
		return false;
	return !query->hasWindowFuncs || windows_only_rank(root);
}

/* The Limit node evaluates it too. */
static bool
can_evaluate_twice(Node *expr)
{
	return ann_is_row_independent(expr) && !contain_subplans(expr);
}

void
ann_plan_limit(PlannerInfo *root, const RelOptInfo *rel, AnnPlan *plan)
{
	const Query *query = root->parse;
	const PlannerInfo *parent = root->parent_root;

	if (!streams_rows(root) || is_outer_joined(root, rel))
		return;

	/* To see that a run of equal distances has ended takes one more row. */
	plan->lookahead = list_length(root->query_pathkeys) > 1 || query->hasWindowFuncs ||
					  query->limitOption == LIMIT_OPTION_WITH_TIES;

	if (query->limitCount != NULL)
	{
		if (can_evaluate_twice(query->limitCount) && can_evaluate_twice(query->limitOffset))
		{
			plan->limit = query->limitCount;
			plan->offset = query->limitOffset;
		}
	}
	else if (parent != NULL)
	{
		/* A view or subquery has the ORDER BY, and the query around it the LIMIT. */
		if (root->tuple_fraction >= 1 && parent->parse->limitCount != NULL &&
			!parent->parse->hasWindowFuncs)
			plan->limit = make_limit(root->tuple_fraction);
	}
	else if (ann_stream_cursors && root->tuple_fraction > 0)
		plan->limit = make_limit(ANN_UNKNOWN_LIMIT);
}
