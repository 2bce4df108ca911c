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

#define GROWTH 1.5f

static bool
was_rarely_met(AnnSearch *search, uint32 position)
{
	return ann_tally_add(&search->met, search->scored[position].node, false) < ANN_TALLY_MAX;
}

/* List the positions of the nodes that the search has followed, and return their number. */
static uint32
list_expanded(const AnnSearch *search, uint32 *positions)
{
	uint32 count = 0;

	for (uint32 i = 0; i < search->nscored; i++)
	{
		positions[count] = i;
		count += ann_search_followed(search, &search->scored[i]);
	}
	return count;
}

/* Among the expanded nodes up to the last result, or the nearest MIN_SAMPLE. */
static float
rare_share_of_beam(AnnSearch *search, const uint32 *expanded, uint32 count)
{
	AnnHeap nearest;
	AnnRanked last;
	uint32 sample = 0;
	uint32 rare = 0;

	ann_heap_init(&nearest);
	for (uint32 i = 0; i < count; i++)
		ann_heap_keep_least(&nearest, Max(MIN_SAMPLE, count / EXPANSIONS_PER_SAMPLE),
							ann_ranked(search->scored[expanded[i]].score.estimate, expanded[i]));
	last = Max(ann_heap_greatest_kept(&nearest), ann_heap_greatest_kept(&search->best));
	pfree(nearest.items);

	for (uint32 i = 0; i < count; i++)
		if (ann_ranked(search->scored[expanded[i]].score.estimate, expanded[i]) <= last)
		{
			sample++;
			rare += was_rarely_met(search, expanded[i]);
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

/* How many passing nodes the search has expanded, or 0 if it has settled. */
static uint32
unsettled_width(AnnSearch *search, float tolerated)
{
	uint32 *expanded = search->listed;
	uint32 count = list_expanded(search, expanded);
	uint32 width = 0;

	/* A filter may put the results at the beam's rim.  They are few, so chance is allowed for. */
	if (count > 0 && (rare_share_of_beam(search, expanded, count) > tolerated ||
					  rare_share_of_results(search) > 2 * tolerated))
		for (uint32 i = 0; i < count; i++)
			width += search->scored[expanded[i]].passes;
	return width;
}

/*
 * Widen a search that has reached its goal until it has settled, or has spent what
 * the goal may stretch by.  "effort" is 1 as a rule; much less settles for anything.
 */
AnnSearchOutcome
ann_search_settle(AnnSearch *search, AnnSearchGoal goal, float effort)
{
	float strictness = Min(effort, sqrtf(effort));
	AnnSearchGoal wider = ann_beam(goal.rank);
	uint32 widest = goal.rank + goal.max_stretched;
	uint32 width = unsettled_width(search, START_SHARE / strictness);

	wider.doubt = 1;
	wider.max_scored = goal.max_scored;
	goal.max_stretched = 0;

	while (width > 0 && Max(width, wider.rank) < widest)
	{
		wider.rank = (uint32) ((float) Max(width, wider.rank) * GROWTH) + 1;
		if (ann_search_run(search, wider) == ANN_SEARCH_TOO_COSTLY ||
			ann_search_run(search, goal) == ANN_SEARCH_TOO_COSTLY)
			return ANN_SEARCH_TOO_COSTLY;
		width = unsettled_width(search, STOP_SHARE / strictness);
	}
	return ANN_SEARCH_REACHED;
}
