/*
 * plan.h
 *	  What the planner tells the ANN Index Scan node.
 */
#ifndef ANN_PLAN_H
#define ANN_PLAN_H

#include "filter/strategy.h"
#include "nodes/extensible.h"
#include "planner/distance.h"

/* Positions in AnnScanRequest.sources. */
#define ANN_SOURCE_BITMAP 0
#define ANN_SOURCE_HEAP 1

typedef struct AnnPlan
{
	/* These go in custom_exprs, where the planner fixes them up. */
	Node *order;  /* the sort expression, for EXPLAIN */
	Node *vector; /* the indexed operand of the distance in it */
	Node *query;  /* the other operand */
	Node *limit;  /* NULL if every row is wanted */
	Node *offset; /* or NULL */
	List *early_quals;
	List *late_quals; /* use the distance, or may not run before one that does */
	List *key_quals;  /* copies, with the key column on the left */

	/* These go in custom_private. */
	Oid index;
	AnnDistanceFunctions functions;
	bool descending;
	bool nulls_first;
	int lookahead;        /* rows that will be read past the limit */
	int repeatable_quals; /* so many early quals may be run twice on a row */
	double expected_share;
	double key_share;
	double qual_time;
	AnnListingCost sources[ANN_MAX_TID_SOURCES]; /* a share of 0 if there is no such source */
	uint8 key_columns[2 * INDEX_MAX_KEYS];       /* the index column of each key qual, from 0 */
} AnnPlan;

extern const CustomScanMethods ann_scan_methods;

/* plan.c */
extern List *ann_plan_exprs(const AnnPlan *plan);
extern List *ann_plan_private(const AnnPlan *plan);
extern void ann_plan_unpack(AnnPlan *plan, List *exprs, List *private);

/* quals.c */
extern void ann_plan_quals(PlannerInfo *root, IndexOptInfo *index, AnnPlan *plan);

/* limit.c */
extern void ann_plan_limit(PlannerInfo *root, const RelOptInfo *rel, AnnPlan *plan);

/* paths.c */
extern void ann_planner_init(void);

#endif /* ANN_PLAN_H */
