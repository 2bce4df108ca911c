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
#define TRIAL_SHARE 0.15

/* How far the share that passes near the query may be from the whole's, for ACORN. */
#define ACORN_TOLERANCE 2.5

/* The first rank for a query that its radius may end early. */
#define RADIUS_RANK 16

/* What the search keeps for each node that it scores, with its arrays half empty. */
#define BYTES_PER_SCORED (2 * (sizeof(AnnScored) + sizeof(AnnRanked)))

void
ann_steer_init(AnnSteering *steering, const AnnScanRequest *request, AnnCandidates *candidates)
{
	AnnStore *store = candidates->store;
	AnnSituation *situation = &steering->situation;

	*steering = (AnnSteering){.request = request, .candidates = candidates};
	situation->nodes = Max(store->meta.counters.nodes, 1);
	situation->code_size = store->codec.code_size;
	situation->effort = ann_index_effort(store->rel);
	situation->expected_share = Max(request->expected_share, 1 / situation->nodes);
	situation->qual_time = request->qual_time;
	situation->node_share = 1;
	if (candidates->filter->tests_keys)
	{
		situation->key_pages = ann_row_pages(store);
		situation->node_share = ann_filter_sample_keys(candidates->filter);
	}
	situation->near_share = situation->node_share;
	memcpy(situation->sources, request->sources, sizeof(situation->sources));

	situation->may_walk = request->limit != ANN_NO_LIMIT && candidates->point != NULL &&
						  candidates->entry != ANN_NO_NODE &&
						  ann_forced_strategy != ANN_STRATEGY_EXHAUSTIVE;
	situation->may_acorn = situation->may_walk;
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

	ann_filter_list(filter, source);
	for (int i = 0; i < ANN_MAX_TID_SOURCES; i++)
		if (situation->sources[i] == source)
		{
			situation->sources[i] = NULL;
			steering->request->stats->sources |= 1 << i;
		}

	/* The planner's error in the source is taken to be its error in the whole. */
	situation->expected_share *= (filter->listed->nnodes + 0.5) / situation->nodes / source->share;
	situation->node_share =
		Min(situation->node_share, (filter->listed->nnodes + 0.5) / situation->nodes);
	situation->near_share = situation->node_share;
	steering->approached = false;
	steering->fruitful = steering->barren = steering->vouched = 0;
}

/*
 * Under a filter that follows the vectors, ACORN returns plausible rows that are
 * not the nearest.  The sign is a share of passing nodes, among those that it
 * tests, unlike the whole index's.
 */
static bool
passes_evenly(const AnnSteering *steering)
{
	const AnnFilter *filter = steering->candidates->filter;
	double expected = filter->asked * steering->situation.node_share;

	return filter->passed > 0 && (filter->passed + 1) * ACORN_TOLERANCE >= expected &&
		   filter->passed - 3 <= expected * ACORN_TOLERANCE;
}

static void
approach(AnnSteering *steering)
{
	AnnSituation *situation = &steering->situation;
	const AnnFilter *filter = steering->candidates->filter;

	ann_candidates_approach(steering->candidates);
	steering->request->stats->strategies |= 1 << ANN_STRATEGY_WALK;
	steering->approached = true;
	situation->near_share = (filter->passed + 0.5) / (filter->asked + 0.5 / situation->node_share);
	if (ann_forced_strategy == ANN_STRATEGY_AUTO && !passes_evenly(steering))
		situation->may_acorn = false;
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
	if (ann_forced_strategy == ANN_STRATEGY_ACORN && situation->may_acorn)
		return (AnnChoice){filtered ? ANN_STRATEGY_ACORN : ANN_STRATEGY_WALK,
						   filtered ? NULL : situation->sources[0], 0};
	if (ann_forced_strategy != ANN_STRATEGY_AUTO)
		return (AnnChoice){ANN_STRATEGY_WALK, NULL, 0};

	/* Before much is spent on the strength of an estimate, see whether the nearest rows do. */
	if (steering->strategy == ANN_STRATEGY_AUTO && situation->row_share < 1 &&
		choice.strategy != ANN_STRATEGY_ACORN &&
		ann_walk_time(situation, MAX_GROWTH * situation->wanted) < TRIAL_SHARE * choice.time)
		return (AnnChoice){ANN_STRATEGY_WALK, NULL, choice.time};
	return choice;
}

/* How many nodes a walk may score before anything else would have been quicker. */
static uint32
walk_budget(const AnnSteering *steering, AnnStrategy strategy)
{
	AnnSituation otherwise = steering->situation;
	double budget = 4 * 1024.0 * work_mem / BYTES_PER_SCORED;

	if (ann_forced_strategy == ANN_STRATEGY_AUTO)
	{
		otherwise.may_walk = otherwise.may_acorn = false;
		budget = Min(budget, ann_choose_strategy(&otherwise).time / ann_visit_time(&otherwise));
	}
	return (uint32) Min(budget, PG_INT32_MAX);
}

/* Returns false, having ruled the strategy out, if it fails. */
static bool
walk(AnnSteering *steering, AnnStrategy strategy, uint64 used, uint64 missing)
{
	AnnSituation *situation = &steering->situation;
	AnnFilter *filter = steering->candidates->filter;
	bool two_hop = strategy == ANN_STRATEGY_ACORN;
	double rank = (double) used + (double) missing / situation->row_share;
	bool reached;

	if (used == 0 && !isinf(steering->request->radius))
		rank = Min(rank, RADIUS_RANK);
	else
		rank = Min(rank, MAX_GROWTH * (double) Max(used, missing));
	rank = Max(rank, Max((double) used, 1.25 * (double) steering->vouched) + 1);
	rank = Min(ceil(rank), PG_INT32_MAX);

	filter->asked = filter->passed = 0;
	reached = ann_candidates_walk(steering->candidates, two_hop, (uint32) rank,
								  walk_budget(steering, strategy));
	if (two_hop && ann_forced_strategy == ANN_STRATEGY_AUTO && filter->asked > 0)
		reached &= passes_evenly(steering);
	if (reached)
		steering->vouched = (uint64) rank;
	else
	{
		situation->may_acorn = false;
		situation->may_walk &= two_hop;
	}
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

		if (choice.source != NULL)
		{
			run_source(steering, choice.source);
			listed = true;
			continue;
		}
		if (choice.strategy != ANN_STRATEGY_EXHAUSTIVE && !steering->approached &&
			ann_filter_is_active(candidates->filter))
		{
			approach(steering);
			continue;
		}

		steering->request->stats->strategies |= 1 << choice.strategy;
		if (choice.strategy == ANN_STRATEGY_EXHAUSTIVE)
		{
			double rank = (double) (wanted - found) / situation->row_share;

			if (steering->strategy != ANN_STRATEGY_EXHAUSTIVE || listed)
				ann_candidates_exhaust(candidates, (uint32) Min(rank, situation->nodes));
			steering->strategy = ANN_STRATEGY_EXHAUSTIVE;
			steering->vouched = 2 * used + 64;
			situation->may_walk = situation->may_acorn = false;
			return;
		}

		steering->strategy = choice.strategy;
		if (walk(steering, choice.strategy, used, wanted - found))
			return;
	}
}

/* Make every candidate that is left available, with no further decisions. */
void
ann_steer_to_end(AnnSteering *steering)
{
	if (!steering->candidates->exhaustive)
		ann_candidates_exhaust(steering->candidates, PG_UINT32_MAX);
	steering->request->stats->strategies |= 1 << ANN_STRATEGY_EXHAUSTIVE;
	steering->vouched = PG_UINT64_MAX;
}
