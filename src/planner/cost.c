/*
 * cost.c
 *	  What scans cost.
 *
 * A scan's time comes from the model that it steers by at run time.
 */
#include "postgres.h"

#include <math.h>

#include "access/genam.h"
#include "compat.h"
#include "index/options.h"
#include "index/scan.h"
#include "optimizer/optimizer.h"
#include "planner/cost.h"
#include "utils/selfuncs.h"

/* Nanoseconds. */
#define SETUP_TIME 20000.0
#define INDEX_START_TIME 4000.0
#define INDEX_TID_TIME 15.0  /* to read a TID from one index and find its node */
#define BITMAP_TID_TIME 60.0 /* the same through a bitmap, which hashes and sorts it */
#define MAP_PAGE_TIME 90.0   /* to read a page of the map from TIDs to nodes */
#define HEAP_PAGE_TIME 300.0
#define HEAP_ROW_TIME 35.0

Cost
ann_time_cost(double time)
{
	return cpu_operator_cost * time / ANN_OPERATOR_TIME;
}

double
ann_qual_time(Cost per_tuple)
{
	return cpu_operator_cost > 0 ? ANN_OPERATOR_TIME * per_tuple / cpu_operator_cost
								 : ANN_OPERATOR_TIME;
}

/* "bitmap" is a tree of index paths, or NULL. */
void
ann_cost_sources(IndexOptInfo *index, Path *bitmap, AnnPlan *plan)
{
	RelOptInfo *rel = index->rel;
	AnnListingCost *listing = &plan->sources[ANN_SOURCE_BITMAP];
	Selectivity share;
	Cost cost;

	plan->sources[ANN_SOURCE_HEAP].start_time =
		rel->pages * HEAP_PAGE_TIME + rel->tuples * (HEAP_ROW_TIME + plan->qual_time);
	if (bitmap == NULL)
		return;

	cost_bitmap_tree_node(bitmap, &cost, &share);
	listing->share = Max(share, plan->expected_share);
	listing->start_time = INDEX_START_TIME;
	if (IsA(bitmap, IndexPath) && ((IndexPath *) bitmap)->indexinfo->amhasgettuple)
	{
		/* The larger the table, the fewer TIDs of a batch share a page of the map. */
		size_t tile_blocks = ANN_TIDMAP_BLOCKS;
		double map_pages = rel->pages / (double) tile_blocks;

		listing->row_time = INDEX_TID_TIME + MAP_PAGE_TIME * Min(map_pages / ANN_TID_BATCH, 1);
	}
	else
	{
		/* The planner's cost is for pages on disk, but it alone knows what an AND reads. */
		double read = cost / (4 * Max(cpu_index_tuple_cost, 1e-6));

		listing->row_time = BITMAP_TID_TIME * Max(1, read / Max(listing->share * rel->tuples, 1));
	}
}

static AnnSituation
unfiltered_situation(const IndexOptInfo *index)
{
	double nodes = Max(index->tuples, 1);
	double code_pages = 0.7 * index->pages;
	double code_size = Min(code_pages * BLCKSZ / nodes, ANN_MAX_DIMS);
	double effort = 1;

	if (!index->hypothetical)
	{
		Relation rel = index_open(index->indexoid, NoLock);

		effort = ann_index_effort(rel);
		index_close(rel, NoLock);
	}
	return (AnnSituation){.nodes = nodes,
						  .code_size = code_size,
						  .code_pages = code_pages,
						  .steering_size = code_size,
						  .clustered = 1,
						  .effort = effort,
						  .wanted = 1,
						  .expected_share = 1,
						  .node_share = 1,
						  .near_share = 1,
						  .row_share = 1};
}

static Cost
search_cost(PlannerInfo *root, const IndexOptInfo *index, AnnSituation *situation, double rows)
{
	RelOptInfo *rel = index->rel;

	situation->wanted = rows;
	return ann_time_cost(SETUP_TIME + ann_choose_strategy(situation).time) +
		   seq_page_cost * index_pages_fetched(rows, rel->pages, index->pages, root);
}

/* The caller has set the path's rows to the relation's. */
void
ann_cost_path(PlannerInfo *root, IndexOptInfo *index, const AnnPlan *plan, Path *path)
{
	RelOptInfo *rel = index->rel;
	AnnSituation situation = unfiltered_situation(index);
	AnnTidSource sources[ANN_MAX_TID_SOURCES];
	double first_rows = root->limit_tuples > 0      ? root->limit_tuples
						: root->tuple_fraction >= 1 ? root->tuple_fraction
													: ANN_UNKNOWN_LIMIT;

	situation.expected_share = situation.row_share = plan->expected_share;
	situation.qual_time = plan->qual_time;
	if (plan->key_quals != NIL)
	{
		situation.key_pages = situation.nodes / ann_rows_per_page(sizeof(int64));
		situation.key_tests = list_length(plan->key_quals);
		situation.node_share = situation.near_share = plan->key_share;
		situation.row_share = Min(plan->expected_share / plan->key_share, 1);
	}
	for (int i = 0; i < ANN_MAX_TID_SOURCES; i++)
	{
		sources[i] = (AnnTidSource){.cost = plan->sources[i]};
		situation.sources[i] = sources[i].cost.share > 0 ? &sources[i] : NULL;
	}

	/*
	 * For a LIMIT that it cannot see, the planner expects a tenth of the rows to be
	 * read.  That would rule out a generic plan, so make that tenth a usual LIMIT.
	 */
	if (plan->limit != NULL && !IsA(plan->limit, Const) && root->limit_tuples < 0 &&
		bms_membership(root->all_baserels) == BMS_SINGLETON)
		path->rows = Min(path->rows, 10 * ANN_UNKNOWN_LIMIT);

	situation.may_walk = plan->limit != NULL;
	path->total_cost =
		search_cost(root, index, &situation, path->rows) + cpu_tuple_cost * path->rows;
	path->startup_cost =
		search_cost(root, index, &situation, situation.may_walk ? Min(first_rows, path->rows) : 1);

	path->startup_cost += rel->baserestrictcost.startup + path->pathtarget->cost.startup;
	path->total_cost += rel->baserestrictcost.startup + path->pathtarget->cost.startup +
						path->pathtarget->cost.per_tuple * path->rows;
	path->total_cost = Max(path->total_cost, path->startup_cost);
}

/* A plain Index Scan scores every passing node before its first row. */
void
ann_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count, Cost *startup_cost,
				  Cost *total_cost, Selectivity *selectivity, double *correlation, double *pages)
{
	IndexOptInfo *index = path->indexinfo;
	AnnSituation situation = unfiltered_situation(index);
	QualCost distance;

	*selectivity = 1;
	*correlation = 0;
	*pages = index->pages;
	if (list_length(path->indexorderbys) != 1)
	{
		*startup_cost = *total_cost = ann_refuse_path(&path->path);
		return;
	}

	*selectivity = clauselist_selectivity(
		root, add_predicate_to_index_quals(index, get_quals_from_indexclauses(path->indexclauses)),
		(int) index->rel->relid, JOIN_INNER, NULL);
	cost_qual_eval(&distance, path->indexorderbys, root);

	*startup_cost = ann_time_cost(SETUP_TIME + ann_choose_strategy(&situation).time);
	*total_cost = *startup_cost + *selectivity * index->rel->tuples *
									  (ann_time_cost(ANN_HEAP_FETCH_TIME) + distance.per_tuple);
}
