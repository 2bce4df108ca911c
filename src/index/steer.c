/*
 * steer.c
 *	  Deciding, as a scan goes, where its candidates come from.
 *
 * Estimates of a filter are often wrong, and a filter may be kinder or harsher
 * near the query than elsewhere.  So a scan starts with whatever is cheap, and
 * each time that it comes up short the choice is made again from what was seen.
 */
#include "postgres.h"

#include <math.h>

#include "index/options.h"
#include "index/steer.h"
#include "miscadmin.h"

/* A walk is widened by at most this factor before its yield is looked at again. */
#define MAX_GROWTH 4

/* A look at the nearest rows is worth this share of the time that the plan would take. */
#define TRIAL_SHARE 0.12

/* The first rank for a query that its radius may end early. */
#define RADIUS_RANK 16

/* What the search keeps for each node that it scores, with its arrays half empty. */
#define BYTES_PER_SCORED (2 * (sizeof(AnnScored) + sizeof(AnnRanked) + sizeof(uint32)))

/* The planner's error in a part of the filter is taken to be its error in the whole. */
static void
correct_share(AnnSituation *situation, double expected, double found)
{
	situation->expected_share =
		Max(Min(situation->expected_share / expected, 1) * found, 0.5 / situation->nodes);
}

void
ann_steer_init(AnnSteering *steering, const AnnScanRequest *request, AnnCandidates *candidates)
{
	AnnStore *store = candidates->store;
	AnnSituation *situation = &steering->situation;

	*steering = (AnnSteering){.request = request, .candidates = candidates};
	situation->nodes = Max(store->meta.counters.nodes, 1);
	situation->code_size = store->codec.code_size;
	situation->code_pages = ann_array_pages(&store->codes, store->meta.counters.nodes);
	situation->steering_size =
		ann_store_steers(store) ? store->steering_codec.code_size : store->codec.code_size;
	situation->effort = candidates->effort;
	situation->expected_share = Max(request->expected_share, 1 / situation->nodes);
	situation->qual_time = request->qual_time;
	situation->node_share = 1;
	if (candidates->filter->tests_keys)
	{
		situation->key_pages = ann_row_pages(store);
		situation->key_tests = list_length(candidates->filter->tests);
		situation->clustered =
			Min(store->meta.base[ANN_FAMILY_ROWS].pages / situation->key_pages, 1);
		situation->node_share = ann_filter_sample_keys(candidates->filter);
		correct_share(situation, request->key_share, situation->node_share);
	}
	situation->near_share = situation->node_share;
	memcpy(situation->sources, request->sources, sizeof(situation->sources));

	situation->may_walk = request->limit != ANN_NO_LIMIT && candidates->point != NULL &&
						  candidates->entry != ANN_NO_NODE &&
						  ann_forced_strategy != ANN_STRATEGY_EXHAUSTIVE;
}

static void
note_strategy(const AnnSteering *steering, AnnStrategy strategy)
{
	AnnStrategy *used = steering->request->stats->strategies;

	while (*used != strategy && *used != ANN_STRATEGY_AUTO)
		used++;
	*used = strategy;
}

/* The share of passing nodes that give a row.  The planner is believed until one does. */
static double
row_share(const AnnSteering *steering)
{
	const AnnSituation *situation = &steering->situation;
	double taken = (double) (steering->fruitful + steering->barren);
	double expected = Min(1, situation->expected_share / situation->node_share);

	if (steering->fruitful == 0)
		return Min(expected, 1 / (taken + 1));
	return (double) steering->fruitful / taken;
}

static void
run_source(AnnSteering *steering, AnnTidSource *source)
{
	AnnSituation *situation = &steering->situation;
	AnnFilter *filter = steering->candidates->filter;
	double expected = ann_listed_share(situation, source);
	double share;

	ann_filter_list(filter, source);
	for (int i = 0; i < ANN_MAX_TID_SOURCES; i++)
		if (situation->sources[i] == source)
		{
			situation->sources[i] = NULL;
			steering->request->stats->sources |= 1 << i;
		}

	share = Min((filter->listed->nnodes + 0.5) / situation->nodes, 1);
	if (!filter->tests_keys)
		situation->key_pages = 0;
	if (!filter->tests_keys || share < situation->node_share)
	{
		correct_share(situation, expected, share);
		situation->node_share = share;
	}
	situation->near_share = situation->node_share;
	steering->approached = false;
	steering->fruitful = steering->barren = steering->vouched = 0;
}

/* An exhaustive search needs every key tested, and the count may then show a better way. */
static void
count_keys(AnnSteering *steering)
{
	AnnSituation *situation = &steering->situation;
	double share =
		Min((ann_filter_count_keys(steering->candidates->filter) + 0.5) / situation->nodes, 1);

	correct_share(situation, situation->node_share, share);
	situation->node_share = share;
	if (!steering->approached)
		situation->near_share = share;
	situation->key_pages = 0;
}

/* The share that passes near the query is the whole index's, unless chance cannot explain it. */
static void
approach(AnnSteering *steering)
{
	AnnSituation *situation = &steering->situation;
	AnnSurroundings near = ann_candidates_approach(steering->candidates, situation->node_share);
	double expected = near.tested * situation->node_share;

	steering->approached = true;
	situation->walked = Max(situation->walked, steering->candidates->search->nscored);
	if (fabs(sqrt(near.passed) - sqrt(expected)) > 1)
		situation->near_share = (near.passed + 0.25) / (near.tested + 0.25);
}

static AnnChoice
choose(const AnnSteering *steering)
{
	const AnnSituation *situation = &steering->situation;
	bool filtered = ann_filter_is_active(steering->candidates->filter);
	AnnChoice choice = ann_choose_strategy(situation);

	if (!situation->may_walk)
		return choice;

	/* A strategy that is asked for is kept for as long as it can go on. */
	if (ann_forced_strategy == ANN_STRATEGY_ACORN)
		return (AnnChoice){filtered ? ANN_STRATEGY_ACORN : ANN_STRATEGY_WALK,
						   filtered ? NULL : situation->sources[0], 0};
	if (ann_forced_strategy != ANN_STRATEGY_AUTO)
		return (AnnChoice){ANN_STRATEGY_WALK, NULL, 0};

	/* Before much is spent on the strength of an estimate, see whether the nearest rows do. */
	if (steering->strategy == ANN_STRATEGY_AUTO && !filtered && situation->row_share < 1 &&
		ann_walk_time(situation, MAX_GROWTH * situation->wanted) < TRIAL_SHARE * choice.time)
		return (AnnChoice){ANN_STRATEGY_WALK, NULL, TRIAL_SHARE * choice.time};
	return choice;
}

/* Every walk begins so.  Before a long exhaustive search, it is a cheap chance of a short one. */
static bool
should_approach(const AnnSteering *steering, AnnChoice choice)
{
	const AnnSituation *situation = &steering->situation;

	if (steering->approached || !situation->may_walk ||
		!ann_filter_is_active(steering->candidates->filter))
		return false;
	return choice.strategy != ANN_STRATEGY_EXHAUSTIVE ||
		   ann_approach_time(situation) < TRIAL_SHARE * choice.time;
}

/* How many nodes a walk may score: those expected, and then as many as the alternative is worth. */
static uint32
walk_budget(const AnnSteering *steering, double expected_time)
{
	AnnSituation otherwise = steering->situation;
	double budget = 4 * 1024.0 * work_mem / BYTES_PER_SCORED;

	if (ann_forced_strategy == ANN_STRATEGY_AUTO)
	{
		otherwise.may_walk = false;
		budget = Min(budget, (expected_time + ann_choose_strategy(&otherwise).time) /
								 ann_visit_time(&otherwise));
	}
	return (uint32) Min(budget, PG_INT32_MAX);
}

/* Returns false, having ruled out both kinds of walk, if it fails. */
static bool
walk(AnnSteering *steering, AnnChoice choice, uint64 used, uint64 missing)
{
	AnnSituation *situation = &steering->situation;
	bool two_hop = choice.strategy == ANN_STRATEGY_ACORN;
	double rank = (double) used + (double) missing / situation->row_share;
	bool reached;

	if (used == 0 && !isinf(steering->request->radius))
		rank = Min(rank, RADIUS_RANK);
	else
		rank = Min(rank, MAX_GROWTH * (double) Max(used, missing));
	rank = Max(rank, Max((double) used, 1.25 * (double) steering->vouched) + 1);
	rank = Min(ceil(rank), PG_INT32_MAX);

	reached = ann_candidates_walk(steering->candidates, two_hop, ann_stone_share(situation),
								  (uint32) rank, walk_budget(steering, choice.time));
	*(two_hop ? &situation->hopped : &situation->walked) = steering->candidates->search->nscored;
	if (reached)
		steering->vouched = (uint64) rank;
	else
		situation->may_walk = false;
	return reached;
}

/*
 * Make candidates available for a scan that has "found" rows, returned or not,
 * and wants "wanted" in all.
 */
void
ann_steer(AnnSteering *steering, uint64 found, uint64 wanted)
{
	AnnSituation *situation = &steering->situation;
	AnnCandidates *candidates = steering->candidates;
	bool listed = false;

	for (;;)
	{
		uint64 used = found + steering->barren;
		AnnChoice choice;

		situation->wanted = (double) wanted;
		situation->row_share = row_share(steering);
		if (!isinf(steering->request->radius) && situation->may_walk)
			situation->wanted = Min(situation->wanted, MAX_GROWTH * Max(found, RADIUS_RANK));
		choice = choose(steering);

		if (should_approach(steering, choice))
		{
			approach(steering);
			continue;
		}
		if (choice.source != NULL)
		{
			run_source(steering, choice.source);
			listed = true;
			continue;
		}
		if (choice.strategy == ANN_STRATEGY_EXHAUSTIVE && situation->key_pages > 0 &&
			candidates->filter->listed == NULL)
		{
			count_keys(steering);
			continue;
		}

		note_strategy(steering, choice.strategy);
		if (choice.strategy == ANN_STRATEGY_EXHAUSTIVE)
		{
			double rank = (double) (wanted - found) / situation->row_share;

			if (steering->strategy != ANN_STRATEGY_EXHAUSTIVE || listed)
				ann_candidates_exhaust(candidates, (uint32) Min(rank, situation->nodes));
			steering->strategy = ANN_STRATEGY_EXHAUSTIVE;
			steering->vouched = 2 * used + 64;
			situation->may_walk = false;
			return;
		}

		steering->strategy = choice.strategy;
		if (walk(steering, choice, used, wanted - found))
			return;
	}
}

/* Make every candidate that is left available, with no further decisions. */
void
ann_steer_to_end(AnnSteering *steering)
{
	if (!steering->candidates->exhaustive)
		ann_candidates_exhaust(steering->candidates, PG_UINT32_MAX);
	note_strategy(steering, ANN_STRATEGY_EXHAUSTIVE);
	steering->vouched = PG_UINT64_MAX;
}
