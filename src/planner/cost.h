/*
 * cost.h
 *	  What scans cost.
 */
#ifndef ANN_COST_H
#define ANN_COST_H

#include "planner/plan.h"

/* The nanoseconds that cpu_operator_cost stands for. */
#define ANN_OPERATOR_TIME 15.0

extern Cost ann_time_cost(double time);
extern double ann_qual_time(Cost per_tuple);
extern void ann_cost_sources(IndexOptInfo *index, Path *bitmap, AnnPlan *plan);
extern void ann_cost_path(PlannerInfo *root, IndexOptInfo *index, const AnnPlan *plan, Path *path);
extern void ann_cost_estimate(PlannerInfo *root, IndexPath *path, double loop_count,
							  Cost *startup_cost, Cost *total_cost, Selectivity *selectivity,
							  double *correlation, double *pages);

#endif /* ANN_COST_H */
