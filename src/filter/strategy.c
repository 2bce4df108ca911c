/*
 * strategy.c
 *	  Choosing how to search, by expected time.
 *
 * The constants are rough.  Only their ratios matter, and where two strategies
 * come out close, either will do.
 */
#include "postgres.h"

#include <math.h>

#include "filter/strategy.h"

#define PAGE_TIME 70.0      /* to pin and lock a page, and miss the cache on it */
#define CODE_TIME 8.0       /* to score a code, beyond its bytes */
#define CODE_BYTE_TIME 0.06 /* mostly memory bandwidth */
#define KEY_PAGE_TIME 600.0
#define BRIDGE_TIME 150.0 /* to read a list and test its nodes */

/* ACORN needs a few passing nodes within two hops, and gains nothing where most pass. */
#define ACORN_MIN_SHARE 0.008
#define ACORN_MAX_SHARE 0.35

static double
score_time(const AnnSituation *situation)
{
	return CODE_TIME + CODE_BYTE_TIME * situation->code_size;
}

/* To score one node of a walk. */
double
ann_visit_time(const AnnSituation *situation)
{
	return PAGE_TIME + score_time(situation);
}

/* How many nodes a walk scores to be sure of the nearest "rank". */
static double
nodes_scored(const AnnSituation *situation, double rank)
{
	return Min(situation->nodes, sqrt(situation->effort) * (400 + 70 * pow(rank, 0.78)));
}

/* Nodes near each other share row pages. */
static double
key_time(const AnnSituation *situation, double nodes_tested)
{
	return KEY_PAGE_TIME * Min(situation->key_pages, nodes_tested / 8);
}

/* To look at the rows of "rank" passing nodes. */
static double
fetch_time(const AnnSituation *situation, double rank)
{
	return rank * (ANN_HEAP_FETCH_TIME + situation->qual_time);
}

double
ann_walk_time(const AnnSituation *situation, double rank)
{
	double scored = nodes_scored(situation, rank / situation->near_share);

	return scored * ann_visit_time(situation) + key_time(situation, scored) +
		   fetch_time(situation, rank);
}

static double
acorn_time(const AnnSituation *situation, double rank)
{
	double scored = Min(nodes_scored(situation, rank), situation->nodes * situation->node_share);
	double tested = scored / situation->node_share;
	double bridges = tested / 12;

	return scored * ann_visit_time(situation) + bridges * BRIDGE_TIME +
		   key_time(situation, tested) + fetch_time(situation, rank);
}

static double
exhaustive_time(const AnnSituation *situation, double rank)
{
	double passing = situation->nodes * situation->node_share;
	double pages = situation->nodes * situation->code_size / BLCKSZ;

	return passing * score_time(situation) + Min(passing, pages) * PAGE_TIME +
		   key_time(situation, passing * 8) + fetch_time(situation, Min(rank, passing));
}

static void
consider(AnnChoice *best, AnnStrategy strategy, AnnTidSource *source, double time)
{
	if (time < best->time)
		*best = (AnnChoice){strategy, source, time};
}

static void
consider_searches(AnnChoice *best, const AnnSituation *situation, AnnTidSource *source)
{
	double listing = source ? source->cost : 0;
	double share = situation->node_share;
	double rank = situation->wanted / situation->row_share;

	consider(best, ANN_STRATEGY_EXHAUSTIVE, source, listing + exhaustive_time(situation, rank));

	/* Past a good part of the passing nodes, a walk is only a slower way to score them all. */
	if (rank > situation->nodes * share / 4)
		return;
	if (situation->may_walk)
		consider(best, ANN_STRATEGY_WALK, source, listing + ann_walk_time(situation, rank));
	if (situation->may_acorn && share >= ACORN_MIN_SHARE && share <= ACORN_MAX_SHARE)
		consider(best, ANN_STRATEGY_ACORN, source, listing + acorn_time(situation, rank));
}

AnnChoice
ann_choose_strategy(const AnnSituation *situation)
{
	AnnChoice best = {ANN_STRATEGY_EXHAUSTIVE, NULL, INFINITY};

	consider_searches(&best, situation, NULL);

	for (int i = 0; i < ANN_MAX_TID_SOURCES; i++)
	{
		AnnTidSource *source = situation->sources[i];
		AnnSituation listed = *situation;

		if (source == NULL)
			continue;

		/*
		 * If few of the rows near the query met it, they are no more common among
		 * the listed nodes there; but they are the rule among the listed nodes.
		 */
		listed.node_share = Min(situation->node_share, source->share);
		listed.row_share = Min(1, situation->expected_share / listed.node_share);
		listed.near_share =
			Min(listed.node_share, situation->near_share * situation->row_share / listed.row_share);
		if (listed.near_share < listed.node_share / 4)
			listed.may_acorn = false;

		/* Listed nodes that are few are scored without a look at their keys. */
		if (situation->nodes * source->share <= 8 * situation->key_pages)
		{
			listed.key_pages = 0;
			listed.node_share = source->share;
			listed.row_share = Min(1, situation->expected_share / source->share);
		}
		consider_searches(&best, &listed, source);
	}
	return best;
}
