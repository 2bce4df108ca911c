/*
 * settle.c
 *	  Going on with a search whose results were still changing when it ended.
 *
 * No distance tells how hard a graph is to search: that depends on the data's true
 * number of dimensions.  But where results were found late, more are waiting.
 */
#include "postgres.h"

#include "graph/search.h"

/* At the usual effort, no more than LATE_SHARE of the results may come after EARLY of the work. */
#define EARLY 0.4f
#define LATE_SHARE 0.15f

#define GROWTH 1.5f

static uint32
count_late(const AnnSearch *search, float early)
{
	uint32 late = 0;

	for (uint32 i = 0; i < search->best.count; i++)
		late += (float) ann_ranked_number(~search->best.items[i]) > early * (float) search->nscored;
	return late;
}

static uint32
count_expanded(const AnnSearch *search)
{
	uint32 expanded = 0;

	for (uint32 i = 0; i < search->nscored; i++)
		expanded += search->scored[i].expanded & search->scored[i].passes;
	return expanded;
}

/*
 * Widen a search that has reached its goal until it has settled, or has spent what
 * the goal may stretch by.  "effort" is 1 as a rule; much less settles for anything.
 */
AnnSearchOutcome
ann_search_settle(AnnSearch *search, AnnSearchGoal goal, float effort)
{
	float early = EARLY / Min(effort, 1);
	float tolerated = LATE_SHARE / Max(effort, 1) * (float) goal.rank;
	AnnSearchGoal wider = ann_beam(goal.rank);
	uint32 widest = goal.rank + goal.max_stretched;

	wider.doubt = 1;
	wider.max_scored = goal.max_scored;
	goal.max_stretched = 0;

	while ((float) count_late(search, early) > tolerated)
	{
		uint32 width = Max(wider.rank, count_expanded(search));

		if (width >= widest)
			break;
		wider.rank = (uint32) ((float) width * GROWTH) + 1;
		if (ann_search_run(search, wider) == ANN_SEARCH_TOO_COSTLY ||
			ann_search_run(search, goal) == ANN_SEARCH_TOO_COSTLY)
			return ANN_SEARCH_TOO_COSTLY;
	}
	return ANN_SEARCH_REACHED;
}
