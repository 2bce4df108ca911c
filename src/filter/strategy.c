/*
 * strategy.c
 *	  Choosing how to search, by expected time.
 *
 * The constants were fitted to 128 and 768 dimensions.  Only their ratios matter,
 * and where two strategies come out close, either will do.
 */
#include "postgres.h"

#include <math.h>

#include "filter/strategy.h"

#define PAGE_TIME 35.0      /* to pin a page */
#define CODE_TIME 10.0      /* to score a code, beyond its bytes */
#define CODE_BYTE_TIME 0.07 /* mostly memory bandwidth */
#define VISIT_TIME 35.0     /* for a walk to find a node and rank it */
#define KEY_PAGE_TIME 110.0
#define KEY_TEST_TIME 70.0 /* for each condition on such a page */
#define BRIDGE_TIME 140.0  /* to read a list and test its nodes */

/* The nodes that it takes to get to the query. */
#define APPROACH_NODES 400

/* Less effort takes away a walk's slack, but not the beam that its results need. */
#define BARE_BEAM_SHARE 0.6

/* Stepping stones make up this share of nodes for ACORN, which gains nothing where most pass. */
#define ACORN_MIN_DENSITY 0.08
#define ACORN_MAX_SHARE 0.35

/* Passing nodes may be this many times rarer near the query than elsewhere, for ACORN. */
#define ACORN_TOLERANCE 4

static double
score_time(double code_size)
{
	return CODE_TIME + CODE_BYTE_TIME * code_size;
}

/* To score one node of a walk, which cannot see far enough ahead to hide the memory's latency. */
double
ann_visit_time(const AnnSituation *situation)
{
	return VISIT_TIME + PAGE_TIME + 1.2 * score_time(situation->steering_size);
}

/* How many of so many pages are hit by that many random accesses. */
static double
pages_hit(double pages, double accesses)
{
	return pages > 0 ? -pages * expm1(-accesses / pages) : 0;
}

/* How many nodes a walk scores to be sure of the nearest "width". */
static double
nodes_scored(const AnnSituation *situation, double width)
{
	double usual = 2 * APPROACH_NODES + 80 * pow(Max(width, 10), 0.72);

	return Min(situation->nodes, Max(sqrt(situation->effort), BARE_BEAM_SHARE) * usual);
}

static double
key_page_time(const AnnSituation *situation)
{
	return KEY_PAGE_TIME + KEY_TEST_TIME * situation->key_tests;
}

/*
 * To test nodes around the query.  They share row pages if a build has numbered
 * them.  Pages that come in no order take longer.
 */
static double
key_time(const AnnSituation *situation, double tested)
{
	double clustered = situation->clustered * tested;

	return 1.5 * key_page_time(situation) *
		   pages_hit(situation->key_pages,
					 Min(10 * sqrt(clustered), clustered) + tested - clustered);
}

double
ann_approach_time(const AnnSituation *situation)
{
	return APPROACH_NODES * ann_visit_time(situation);
}

/* To look at the rows of "rank" passing nodes. */
static double
fetch_time(const AnnSituation *situation, double rank)
{
	return rank * (ANN_HEAP_FETCH_TIME + situation->qual_time);
}

/* Keys are tested only for the nodes that are expanded. */
double
ann_walk_time(const AnnSituation *situation, double rank)
{
	double scored = nodes_scored(situation, rank / situation->near_share);

	return Max(scored - situation->walked, 0) * ann_visit_time(situation) +
		   key_time(situation, APPROACH_NODES + scored / 12) + fetch_time(situation, rank);
}

double
ann_stone_share(const AnnSituation *situation)
{
	return Max(ACORN_MIN_DENSITY - Min(situation->node_share, situation->near_share), 0);
}

static double
acorn_time(const AnnSituation *situation, double rank)
{
	double density = situation->near_share + ann_stone_share(situation);
	double width = rank * density / situation->near_share;
	double scored =
		Min(0.95 * nodes_scored(situation, width), APPROACH_NODES + situation->nodes * density);
	double bridges = scored / density / 10;
	double done = Max(situation->hopped, Min(situation->walked, APPROACH_NODES));

	return Max(scored - done, 0) * ann_visit_time(situation) + bridges * BRIDGE_TIME +
		   key_time(situation, 25 * bridges) + fetch_time(situation, rank);
}

static double
exhaustive_time(const AnnSituation *situation, double rank)
{
	double passing = situation->nodes * situation->node_share;

	return passing * score_time(situation->code_size) +
		   pages_hit(situation->code_pages, passing) * PAGE_TIME +
		   situation->key_pages * key_page_time(situation) +
		   fetch_time(situation, Min(rank, passing));
}

static void
consider(AnnChoice *best, AnnStrategy strategy, AnnTidSource *source, double time)
{
	if (time < best->time)
		*best = (AnnChoice){strategy, source, time};
}

static void
consider_searches(AnnChoice *best, const AnnSituation *situation, AnnTidSource *source,
				  double listing)
{
	double share = situation->node_share;
	double rank = situation->wanted / situation->row_share;

	consider(best, ANN_STRATEGY_EXHAUSTIVE, source, listing + exhaustive_time(situation, rank));

	/* Past a good part of the passing nodes, a walk is only a slower way to score them all. */
	if (!situation->may_walk || rank > situation->nodes * share / 4)
		return;
	consider(best, ANN_STRATEGY_WALK, source, listing + ann_walk_time(situation, rank));

	/* Under a filter that shuns the query's surroundings, ACORN misses more than a walk. */
	if (situation->near_share <= ACORN_MAX_SHARE &&
		situation->near_share * ACORN_TOLERANCE >= share)
		consider(best, ANN_STRATEGY_ACORN, source, listing + acorn_time(situation, rank));
}

/* The share of rows that a source will list.  It cannot be less than the share that pass. */
double
ann_listed_share(const AnnSituation *situation, const AnnTidSource *source)
{
	return Max(source->cost.share, Min(situation->expected_share, 1));
}

static void
consider_source(AnnChoice *best, const AnnSituation *situation, AnnTidSource *source)
{
	double share = ann_listed_share(situation, source);
	double rows = share * situation->nodes;
	AnnSituation listed = *situation;

	listed.node_share = Min(situation->node_share, share);
	if (rows <= ANN_NODES_PER_KEY_PAGE * situation->key_pages)
	{
		listed.key_pages = 0;
		listed.node_share = share;
	}

	/*
	 * If few of the rows near the query met it, they are no more common among the
	 * listed nodes there; but they are the rule among the listed nodes.
	 */
	listed.row_share =
		Max(Min(1, situation->expected_share / listed.node_share), situation->row_share);
	listed.near_share = Min(1, situation->near_share * situation->row_share / listed.row_share);
	consider_searches(best, &listed, source,
					  source->cost.start_time + rows * source->cost.row_time);
}

AnnChoice
ann_choose_strategy(const AnnSituation *situation)
{
	AnnChoice best = {ANN_STRATEGY_EXHAUSTIVE, NULL, INFINITY};

	consider_searches(&best, situation, NULL, 0);
	for (int i = 0; i < ANN_MAX_TID_SOURCES; i++)
		if (situation->sources[i] != NULL)
			consider_source(&best, situation, situation->sources[i]);
	return best;
}
