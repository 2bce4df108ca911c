/*
 * settle.c
 *	  Going on with a search that has probably missed some of its results.
 *
 * No distance tells how hard a graph is to search: that depends on the data's true
 * number of dimensions.  But where many near nodes were met along only one or two
 * edges, others were met along none.  That is Good and Turing's way of counting what
 * a sample has not seen.  Hubs mislead it, and so do the bridges that ACORN's hops
 * share, so a long search must also have stopped finding near nodes.  In a short one
 * those come late anyway, since getting to the query is much of the work.
 */
#include "postgres.h"

#include <math.h>

#include "graph/search.h"

/* The fewest nodes to judge by.  Under a filter, the failing ones are as telling as any. */
#define MIN_SAMPLE 20

/*
 * The shares of rarely met nodes at which, at the usual effort, widening starts and
 * stops.  The second is lower because any one of several looks may be a lucky one.
 */
#define START_SHARE 0.22f
#define STOP_SHARE 0.16f

/* Past so many lists read, no more than LATE_SHARE may have come after EARLY of the work. */
#define LONG_SEARCH 400
#define LATE_SHARE 0.175f
#define EARLY 0.4f

/* A wide beam may be widened by this many times its own size, beyond what the goal allows. */
#define MAX_GROWTH 4

typedef struct Sample
{
	float size;
	float rare;
	float late;
} Sample;

static void
add_to_sample(AnnSearch *search, uint32 position, Sample *sample)
{
	sample->size++;
	if (ann_tally_count(&search->met, search->scored[position].node) < ANN_TALLY_MAX)
		sample->rare++;
	if ((float) position > EARLY * (float) search->nscored)
		sample->late++;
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

static inline AnnRanked
listed_rank(const AnnSearch *search, uint32 i)
{
	return ann_ranked(search->scored[search->listed[i]].score.estimate, search->listed[i]);
}

/* The listed nodes up to the last result, or the nearest MIN_SAMPLE if that is more. */
static Sample
sample_beam(AnnSearch *search, uint32 count)
{
	Sample sample = {0};
	AnnHeap nearest;
	AnnRanked last;

	ann_heap_init(&nearest);
	for (uint32 i = 0; i < count; i++)
		ann_heap_keep_least(&nearest, MIN_SAMPLE, listed_rank(search, i));
	last = Max(ann_heap_greatest_kept(&nearest), ann_heap_greatest_kept(&search->best));
	pfree(nearest.items);

	for (uint32 i = 0; i < count; i++)
		if (listed_rank(search, i) <= last)
			add_to_sample(search, search->listed[i], &sample);
	return sample;
}

static bool
is_reassuring(const AnnSearch *search, Sample sample, float rare_share, float strictness)
{
	return sample.rare * strictness <= rare_share * sample.size &&
		   (search->hops <= LONG_SEARCH || sample.late * strictness <= LATE_SHARE * sample.size);
}

static bool
has_settled(AnnSearch *search, uint32 followed, float rare_share, float effort)
{
	float strictness = Min(effort, sqrtf(effort));
	Sample results = {0};

	if (followed == 0)
		return true;
	for (uint32 i = 0; i < search->best.count; i++)
		add_to_sample(search, ann_ranked_number(~search->best.items[i]), &results);

	/* A filter may put the results at the beam's rim.  They are few, so chance is allowed for. */
	return is_reassuring(search, results, rare_share, strictness / 2) &&
		   is_reassuring(search, sample_beam(search, followed), rare_share, strictness);
}

/*
 * Widen a search that has reached its goal until it has settled, or has spent what
 * the goal may stretch by.  "effort" is 1 as a rule; much less settles for anything.
 */
AnnSearchOutcome
ann_search_settle(AnnSearch *search, AnnSearchGoal goal, float effort)
{
	float rare_share = START_SHARE;
	uint32 followed = list_followed(search);
	int64 allowance = goal.max_stretched + (int64) followed * MAX_GROWTH;

	while (allowance > 0 && !has_settled(search, followed, rare_share, effort))
	{
		goal.max_stretched = followed / 2 + 1;
		goal.reach = ann_search_reach(search, &goal, goal.max_stretched);
		if (goal.reach == 0)
			break;
		if (ann_search_run(search, goal) == ANN_SEARCH_TOO_COSTLY)
			return ANN_SEARCH_TOO_COSTLY;
		allowance -= goal.max_stretched;
		followed = list_followed(search);
		rare_share = STOP_SHARE;
	}
	return ANN_SEARCH_REACHED;
}
