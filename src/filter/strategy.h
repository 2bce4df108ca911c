/*
 * strategy.h
 *	  Choosing how to search, by expected time.
 *
 * The planner asks with its estimates, to cost a path.  A scan asks when it
 * starts, and again with what it has seen whenever it comes up short.
 */
#ifndef ANN_STRATEGY_H
#define ANN_STRATEGY_H

#include "filter/filter.h"

typedef enum AnnStrategy
{
	ANN_STRATEGY_AUTO,
	ANN_STRATEGY_WALK,
	ANN_STRATEGY_ACORN,
	ANN_STRATEGY_EXHAUSTIVE
} AnnStrategy;

#define ANN_MAX_TID_SOURCES 2

/* Times are nanoseconds throughout, on pages that are cached. */
#define ANN_HEAP_FETCH_TIME 700.0

typedef struct AnnSituation
{
	double nodes;
	double code_size;
	double code_pages;
	double steering_size; /* of the code that a walk scores */
	double key_pages;     /* row pages to test; 0 without key conditions */
	double key_tests;
	double clustered; /* the share of nodes that a build has numbered by neighbourhood */
	double effort;    /* the beam's setting over its default */

	double wanted;         /* rows */
	double expected_share; /* of all rows meet the query, by the planner's estimate as corrected */
	double node_share;     /* of all nodes pass the node filter */
	double near_share;     /* of the nodes near the query do */
	double row_share;      /* of the nodes that pass have a row that meets the query */
	double qual_time;      /* to test a heap row */

	double walked; /* nodes that a walk has scored already */
	double hopped; /* and that ACORN has */

	bool may_walk;
	AnnTidSource *sources[ANN_MAX_TID_SOURCES]; /* that have not run; or NULL */
} AnnSituation;

typedef struct AnnChoice
{
	AnnStrategy strategy;
	AnnTidSource *source; /* to run first, or NULL */
	double time;
} AnnChoice;

extern AnnChoice ann_choose_strategy(const AnnSituation *situation);
extern double ann_walk_time(const AnnSituation *situation, double rank);
extern double ann_approach_time(const AnnSituation *situation);
extern double ann_listed_share(const AnnSituation *situation, const AnnTidSource *source);
extern double ann_stone_share(const AnnSituation *situation);
extern double ann_visit_time(const AnnSituation *situation);

#endif /* ANN_STRATEGY_H */
