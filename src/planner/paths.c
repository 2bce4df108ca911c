/*
 * paths.c
 *	  Offering the planner an ANN Index Scan.
 *
 * No preloading is needed: the planner opens a table's indexes, which loads this
 * library, before it asks for the table's paths.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "compat.h"
#include "index/options.h"
#include "index/tuple.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/pathnode.h"
#include "planner/cost.h"
#include "planner/plan.h"
#include "utils/lsyscache.h"

static set_rel_pathlist_hook_type next_pathlist_hook;

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		  List *children)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->scan.plan.targetlist = tlist;
	scan->scan.scanrelid = rel->relid;
	scan->flags = path->flags;
	scan->custom_exprs = linitial(path->custom_private);
	scan->custom_private = lsecond(path->custom_private);
	scan->methods = &ann_scan_methods;

	/* A bitmap can only be planned under a heap scan, of which we keep the child. */
	if (children != NIL)
	{
		Plan *child = linitial(children);

		while (!IsA(child, BitmapHeapScan))
			child = outerPlan(child);
		scan->custom_plans = list_make1(outerPlan(child));
	}
	return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "ANN Index Scan",
											   .PlanCustomPath = make_plan};

static bool
is_ann_index(const IndexOptInfo *index)
{
	return (void *) index->amcostestimate == (void *) ann_cost_estimate;
}

/* Whether sorting by the expression is sorting by the index's distance, nearest first. */
static bool
match_order(IndexOptInfo *index, const PathKey *key, Node *expr, AnnPlan *plan)
{
	bool reversed = !ann_pathkey_ascends(key);
	AnnDistanceCall call;

	if (!ann_match_distance_call(ann_strip_monotonic(expr, &reversed), plan->functions, &call) ||
		reversed != call.negated)
		return false;

	for (int side = 0; side < 2; side++)
	{
		if (!match_index_to_operand(call.arguments[side], 0, index) ||
			!ann_is_row_independent(call.arguments[1 - side]))
			continue;
		plan->order = expr;
		plan->vector = call.arguments[side];
		plan->query = call.arguments[1 - side];
		plan->descending = !ann_pathkey_ascends(key);
		plan->nulls_first = key->pk_nulls_first;
		return true;
	}
	return false;
}

static bool
match_pathkey(IndexOptInfo *index, const PathKey *key, AnnPlan *plan)
{
	Oid family = index->opfamily[0];
	Oid type = index->opcintype[0];
	Oid distance = get_opfamily_member(family, type, type, ANN_DISTANCE_STRATEGY);
	ListCell *cell;

	if (key->pk_eclass->ec_has_volatile ||
		key->pk_opfamily != get_op_opfamily_sortfamily(distance, family))
		return false;

	plan->functions.distance = get_opfamily_proc(family, type, type, ANN_DISTANCE_PROC);
	plan->functions.negated = get_opfamily_proc(family, type, type, ANN_NEGATED_DISTANCE_PROC);
	foreach(cell, ann_eclass_members(key->pk_eclass, index->rel))
	{
		EquivalenceMember *member = lfirst(cell);

		if (bms_equal(member->em_relids, index->rel->relids) &&
			match_order(index, key, (Node *) member->em_expr, plan))
			return true;
	}
	return false;
}

/* Of the paths that use other indexes, the tree of index paths that lists the fewest rows. */
static Path *
narrowest_bitmap(List *paths)
{
	Selectivity least = 1;
	Path *best = NULL;
	ListCell *cell;

	foreach(cell, paths)
	{
		Path *path = lfirst(cell);
		Selectivity share;
		Cost cost;

		if (path->param_info != NULL)
			continue;
		if (IsA(path, BitmapHeapPath))
			path = ((BitmapHeapPath *) path)->bitmapqual;
		else if (!IsA(path, IndexPath) || !((IndexPath *) path)->indexinfo->amhasgetbitmap ||
				 ((IndexPath *) path)->indexorderbys != NIL)
			continue;

		cost_bitmap_tree_node(path, &cost, &share);
		if (share < least)
		{
			least = share;
			best = path;
		}
	}
	return best;
}

static Path *
find_bitmap(PlannerInfo *root, RelOptInfo *rel)
{
	Path *bitmap = narrowest_bitmap(rel->pathlist);
	RelOptInfo *scratch;
	ListCell *cell;

	if (bitmap != NULL || rel->baserestrictinfo == NIL)
		return bitmap;

	/* They lost to a sequential scan, which says little: we would not visit the heap. */
	scratch = palloc(sizeof(RelOptInfo));
	*scratch = *rel;
	scratch->pathlist = scratch->partial_pathlist = scratch->indexlist = NIL;
	scratch->ppilist = list_copy(rel->ppilist);
	scratch->consider_parallel = false;
	foreach(cell, rel->indexlist)
		if (lfirst_node(IndexOptInfo, cell)->amhasgetbitmap)
			scratch->indexlist = lappend(scratch->indexlist, lfirst(cell));
	create_index_paths(root, scratch);
	return narrowest_bitmap(scratch->pathlist);
}

/* The plain Index Scan can do nothing that ours does not do better. */
static void
remove_plain_paths(RelOptInfo *rel, const IndexOptInfo *index)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		IndexPath *path = lfirst(cell);

		if (IsA(path, IndexPath) && path->indexinfo == index)
			rel->pathlist = foreach_delete_current(rel->pathlist, cell);
	}
}

static Path *
make_path(PlannerInfo *root, IndexOptInfo *index, AnnPlan *plan)
{
	RelOptInfo *rel = index->rel;
	CustomPath *path = makeNode(CustomPath);
	Path *bitmap = find_bitmap(root, rel);

	plan->index = index->indexoid;
	ann_plan_limit(root, rel, plan);
	ann_plan_quals(root, index, plan);
	ann_cost_sources(index, bitmap, plan);

	path->path.pathtype = T_CustomScan;
	path->path.parent = rel;
	path->path.pathtarget = rel->reltarget;
	path->path.rows = rel->rows;
	path->path.pathkeys = list_make1(linitial(root->query_pathkeys));
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->methods = &path_methods;
	path->custom_private = list_make2(ann_plan_exprs(plan), ann_plan_private(plan));
	if (bitmap != NULL)
		path->custom_paths = list_make1(create_bitmap_heap_path(root, rel, bitmap, NULL, 1, 0));
	ann_cost_path(root, index, plan, &path->path);
	return &path->path;
}

static bool
is_plain_heap(RelOptInfo *rel, const RangeTblEntry *table)
{
	Relation heap;
	bool is_heap;

	if (table->rtekind != RTE_RELATION || table->inh || table->tablesample != NULL ||
		IS_DUMMY_REL(rel) || !bms_is_empty(rel->lateral_relids))
		return false;

	heap = table_open(table->relid, NoLock);
	is_heap = heap->rd_tableam == GetHeapamTableAmRoutine();
	table_close(heap, NoLock);
	return is_heap;
}

static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *table)
{
	List *paths = NIL;
	ListCell *cell;

	if (next_pathlist_hook != NULL)
		next_pathlist_hook(root, rel, relid, table);
	if (root->query_pathkeys == NIL || !enable_indexscan || !ann_enable_custom_scan)
		return;

	foreach(cell, rel->indexlist)
	{
		IndexOptInfo *index = lfirst(cell);
		AnnPlan plan;

		if (!is_ann_index(index) || index->hypothetical || (index->indpred && !index->predOK))
			continue;
		memset(&plan, 0, sizeof(plan));
		if (match_pathkey(index, linitial(root->query_pathkeys), &plan) &&
			is_plain_heap(rel, table))
		{
			paths = lappend(paths, make_path(root, index, &plan));
			remove_plain_paths(rel, index);
		}
	}

	/* Not before now, because this frees the paths that find_bitmap() looks at. */
	foreach(cell, paths)
		add_path(rel, lfirst(cell));
}

void
ann_planner_init(void)
{
	RegisterCustomScanMethods(&ann_scan_methods);
	next_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_paths;
}
