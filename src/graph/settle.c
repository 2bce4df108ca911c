/*
 * settle.c
 *	  Going on with a search that has probably missed some of its results.
 *
 * No distance tells how hard a graph is to search: that depends on the data's true
 * number of dimensions.  But where many near nodes were met along only one or two
 * edges, others were met along none.  That is Good and Turing's way of counting what
 * a sample has not seen.
 */
#include "postgres.h"

#include <math.h>

#include "graph/search.h"

/* The fewest nodes to judge by.  Under a filter, the failing ones are as telling as any. */
#define MIN_SAMPLE 20

/* A long search has found the hubs, which many edges lead to, so it is judged further out. */
#define EXPANSIONS_PER_SAMPLE 25

/*
 * The shares of rarely met nodes at which, at the usual effort, widening starts and
 * stops.  The second is lower because any one of several looks may be a lucky one.
 */
#define START_SHARE 0.22f
#define STOP_SHARE 0.16f

#define MAX_GROWTH 4

static bool
was_rarely_met(AnnSearch *search, uint32 position)
{
	return ann_tally_add(&search->met, search->scored[position].node, false) < ANN_TALLY_MAX;
}

/* List the nodes that the search has followed, and return their number. */
static uint32
list_followed(AnnSearch *search)
{
	uint32 *listed = search->listed;
	uint32 count = 0;

	for (uint32 i = 0, end = search->nscored; i < end; i++)
	{
		listed[count] = i;
		count += ann_search_followed(search, &search->scored[i]);
	}
	return count;
}

/* Among the listed nodes up to the last result, or a sample's worth if that is more. */
static float
rare_share_of_beam(AnnSearch *search, uint32 count)
{
	const uint32 *listed = search->listed;
	AnnHeap nearest;
	AnnRanked last;
	uint32 sample = 0;
	uint32 rare = 0;

	ann_heap_init(&nearest);
	for (uint32 i = 0; i < count; i++)
		ann_heap_keep_least(&nearest, Max(MIN_SAMPLE, count / EXPANSIONS_PER_SAMPLE),
							ann_ranked(search->scored[listed[i]].score.estimate, listed[i]));
	last = Max(ann_heap_greatest_kept(&nearest), ann_heap_greatest_kept(&search->best));
	pfree(nearest.items);

	for (uint32 i = 0; i < count; i++)
		if (ann_ranked(search->scored[listed[i]].score.estimate, listed[i]) <= last)
		{
			sample++;
			rare += was_rarely_met(search, listed[i]);
		}
	return (float) rare / (float) sample;
}

static float
rare_share_of_results(AnnSearch *search)
{
	uint32 rare = 0;

	for (uint32 i = 0; i < search->best.count; i++)
		rare += was_rarely_met(search, ann_ranked_number(~search->best.items[i]));
	return (float) rare / (float) search->best.count;
}

/* A filter may put the results at the beam's rim.  They are few, so chance is allowed for. */
static bool
has_settled(AnnSearch *search, uint32 followed, float tolerated)
{
	return followed == 0 || (rare_share_of_beam(search, followed) <= tolerated &&
							 rare_share_of_results(search) <= 2 * tolerated);
}

/*
 * Widen a search that has reached its goal until it has settled.  It may add as many
 * nodes as the goal may stretch by, and more if the beam is wide.  "effort" is 1 as a
 * rule; much less settles for anything.
 */
AnnSearchOutcome
ann_search_settle(AnnSearch *search, AnnSearchGoal goal, float effort)
{
	float strictness = Min(effort, sqrtf(effort));
	float share = START_SHARE;
	uint32 followed = list_followed(search);
	int64 allowance = goal.max_stretched + (int64) followed * MAX_GROWTH;

	while (allowance > 0 && !has_settled(search, followed, share / strictness))
	{
		goal.max_stretched = followed / 2 + 1;
		goal.reach = ann_search_reach(search, &goal, goal.max_stretched);
		if (goal.reach == 0)
			break;
		if (ann_search_run(search, goal) == ANN_SEARCH_TOO_COSTLY)
			return ANN_SEARCH_TOO_COSTLY;
		allowance -= goal.max_stretched;
		followed = list_followed(search);
		share = STOP_SHARE;
	}
	return ANN_SEARCH_REACHED;
}
