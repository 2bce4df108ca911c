/*
 * explain.c
 *	  What EXPLAIN says of an ANN Index Scan.
 */
#include "postgres.h"

#include "compat.h"
#include "nodes/makefuncs.h"
#include "planner/node.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

static char *
deparse(Node *expr, CustomScanState *node, List *ancestors, ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, node->ss.ps.plan, ancestors);

	return deparse_expression(expr, context, es->verbose, false);
}

static void
show_quals(const char *label, List *quals, CustomScanState *node, List *ancestors, ExplainState *es)
{
	if (quals != NIL)
		ExplainPropertyText(label, deparse((Node *) make_ands_explicit(quals), node, ancestors, es),
							es);
}

static void
add_step(StringInfo steps, const char *name)
{
	appendStringInfo(steps, "%s%s", steps->len > 0 ? ", then " : "", name);
}

/* The counts are totals over all loops. */
static void
show_work(const AnnScanState *state, ExplainState *es)
{
	static const char *const strategies[] = {[ANN_STRATEGY_WALK] = "walk",
											 [ANN_STRATEGY_ACORN] = "acorn",
											 [ANN_STRATEGY_EXHAUSTIVE] = "exhaustive"};
	static const char *const sources[] = {
		[ANN_SOURCE_BITMAP] = "other indexes", [ANN_SOURCE_HEAP] = "heap scan"};
	const AnnScanStats *stats = &state->stats;
	StringInfoData steps;

	initStringInfo(&steps);
	for (int i = 0; i < lengthof(stats->strategies); i++)
		if (stats->strategies[i] != ANN_STRATEGY_AUTO)
			add_step(&steps, strategies[stats->strategies[i]]);
	if (steps.len > 0)
		ExplainPropertyText("Strategy", steps.data, es);

	resetStringInfo(&steps);
	for (int i = 0; i < lengthof(sources); i++)
		if (stats->sources & (1 << i))
			add_step(&steps, sources[i]);
	if (steps.len > 0)
		ExplainPropertyText("Rows Listed By", steps.data, es);

	ExplainPropertyUInteger("Index Searches", NULL, state->searches, es);
	ExplainPropertyUInteger("Nodes Visited", NULL, stats->nodes_scored, es);
	ExplainPropertyUInteger("Rows Reranked", NULL, stats->rows_reranked, es);
	ExplainPropertyUInteger("Rows Rejected", NULL, stats->rows_rejected, es);
}

void
ann_explain_scan(CustomScanState *node, List *ancestors, ExplainState *es)
{
	const AnnScanState *state = (AnnScanState *) node;
	const AnnPlan *plan = &state->plan;
	const char *nulls = plan->nulls_first == plan->descending ? ""
						: plan->nulls_first                   ? " NULLS FIRST"
															  : " NULLS LAST";

	ExplainPropertyText("Index Name", get_rel_name(plan->index), es);
	ExplainPropertyText("Order By",
						psprintf("%s%s%s", deparse(plan->order, node, ancestors, es),
								 plan->descending ? " DESC" : "", nulls),
						es);
	show_quals("Index Cond", plan->key_quals, node, ancestors, es);
	show_quals("Filter", list_concat_copy(plan->early_quals, plan->late_quals), node, ancestors,
			   es);
	if (es->analyze)
		show_work(state, es);
}
