/*
 * search.c
 *	  A beam search that can be resumed with a wider beam.
 *
 * Every node scored is kept, and a run can rebuild its heaps from that record.  So
 * it may have another goal, layer or filter than the last one, and no node is ever
 * scored twice.
 */
#include "postgres.h"

#include <math.h>

#include "graph/hop.h"
#include "miscadmin.h"

/* The beam in the layers that a search only passes through. */
#define DESCENT_WIDTH 1

/*
 * Once a search has got to the query, nodes that are next in line will be expanded
 * whatever the others lead to.  Taking several at a time overlaps their waits for memory.
 */
#define MAX_EXPANSIONS 8
#define HOPS_PER_EXPANSION 10

/* Lists that are read from disk together.  More would often be read in vain. */
#define FETCH_WIDTH 4

static bool
tests_late(const AnnSearch *search)
{
	return search->filter != NULL && search->filter->is_slow && !search->two_hop;
}

static void
score_hop(AnnSearch *search, const AnnHop *hop)
{
	AnnScore scores[ANN_MAX_HOP];
	uint8 passes[ANN_MAX_HOP];
	bool untested = tests_late(search);
	bool rough = search->graph->refine != NULL;

	if (search->nscored + hop->count > search->capacity)
	{
		search->capacity *= 2;
		search->scored = repalloc_huge(search->scored, search->capacity * sizeof(AnnScored));
		search->listed = repalloc_huge(search->listed, search->capacity * sizeof(uint32));
	}
	search->graph->score(search->graph, hop->nodes, hop->count, scores);
	if (untested)
		memset(passes, 0, hop->count);
	else
		ann_search_test(search, hop->nodes, hop->count, passes);
	for (int i = 0; i < hop->count; i++)
		search->scored[search->nscored++] =
			(AnnScored){hop->nodes[i], scores[i], passes[i], untested, rough, false};
}

/* Start at the entry point's top layer.  Allocates in the current context. */
void
ann_search_begin(AnnSearch *search, AnnGraph *graph, AnnNodeId entry)
{
	AnnHop hop;

	*search =
		(AnnSearch){.graph = graph, .layer = ann_node_level(entry), .capacity = 3 * ANN_MAX_HOP};
	search->scored = palloc(search->capacity * sizeof(AnnScored));
	search->listed = palloc(search->capacity * sizeof(uint32));
	ann_tally_init(&search->met, graph->nodes);
	ann_heap_init(&search->frontier);
	ann_heap_init(&search->best);

	ann_search_meet(search, entry);
	hop.nodes[0] = entry;
	hop.count = 1;
	score_hop(search, &hop);
}

/* Go down to a layer.  Every node met on the way is in it too, and is a place to start from. */
void
ann_search_descend(AnnSearch *search, int layer)
{
	for (; search->layer > layer; search->layer--)
	{
		ann_search_run(search, ann_beam(DESCENT_WIDTH));
		for (uint32 i = 0; i < search->nscored; i++)
			search->scored[i].expanded = false;
		search->best_rank = 0;
	}
}

/* Test the nodes at these positions. */
static void
test_scored(AnnSearch *search, const uint32 *positions, uint32 total)
{
	for (uint32 first = 0; first < total; first += ANN_MAX_HOP)
	{
		int count = (int) Min(total - first, ANN_MAX_HOP);
		AnnNodeId nodes[ANN_MAX_HOP];
		uint8 passes[ANN_MAX_HOP];

		for (int i = 0; i < count; i++)
			nodes[i] = search->scored[positions[first + i]].node;
		ann_search_test(search, nodes, count, passes);
		for (int i = 0; i < count; i++)
		{
			search->scored[positions[first + i]].passes = passes[i];
			search->scored[positions[first + i]].untested = false;
		}
	}
}

/* The last "sample" nodes that were scored are tested at once, even if tests are slow. */
void
ann_search_set_filter(AnnSearch *search, AnnNodeFilter *filter, bool two_hop, uint32 sample)
{
	bool same_hops = two_hop == search->two_hop;
	uint32 count = 0;

	if (two_hop && search->bridges.chunks == NULL)
	{
		ann_nodeset_init(&search->bridges, search->graph->nodes);
		ann_nodeset_init(&search->in_hop, search->graph->nodes);
	}
	search->filter = filter;
	search->two_hop = two_hop;
	search->best_rank = 0;

	for (uint32 i = 0; i < search->nscored; i++)
	{
		AnnScored *scored = &search->scored[i];

		/* The other kind of hop leads elsewhere. */
		scored->expanded &= same_hops;
		scored->passes = false;
		scored->untested = true;
		search->listed[count] = i;
		count += !tests_late(search) || scored->expanded || i + sample >= search->nscored;
	}
	test_scored(search, search->listed, count);
}

/*
 * List the nodes that may be no farther than "key", in order of discovery, and return
 * their number.  Most are too far, and which ones is not for a branch to predict.
 */
uint32
ann_search_list_within(AnnSearch *search, float key)
{
	const AnnScored *scored = search->scored;
	uint32 *listed = search->listed;
	uint32 count = 0;

	for (uint32 i = 0, end = search->nscored; i < end; i++)
	{
		listed[count] = i;
		count += scored[i].score.lower <= key;
	}
	return count;
}

static inline float
stretched(const AnnSearchGoal *goal, float distance)
{
	return goal->origin + (distance - goal->origin) * goal->stretch;
}

static inline AnnRanked
ranked_at(const AnnSearch *search, const AnnSearchGoal *goal, uint32 position)
{
	const AnnScored *scored = &search->scored[position];
	float key = scored->score.estimate;

	if (scored->rough && goal->doubt > 0)
	{
		float error = key / ANN_STANDARD_ERRORS - scored->score.lower / ANN_STANDARD_ERRORS;
		float doubted = stretched(goal, key - goal->doubt * error);

		key = Min(key - error, doubted);
	}
	return ann_ranked(key, position);
}

/* Nodes beyond this need not be expanded. */
static inline AnnRanked
current_bound(const AnnSearch *search, const AnnSearchGoal *goal)
{
	AnnRanked last;
	AnnRanked farther;

	if (search->best.count < goal->rank)
		return PG_UINT64_MAX;

	last = ann_heap_greatest_kept(&search->best);
	farther = ann_ranked(stretched(goal, ann_ranked_distance(last)), 0);
	last = Max(last, goal->reach);
	return goal->stretch > 1.0f ? Max(last, farther) : last;
}

/* Enter the nodes of the last hop, from position "first" on, in the heaps.  Returns the bound. */
static AnnRanked
rank_hop(AnnSearch *search, uint32 first, AnnRanked bound, const AnnSearchGoal *goal)
{
	AnnRanked near[ANN_MAX_HOP];
	int count = 0;

	/* Most nodes are too far, and which ones is not for a branch to predict. */
	for (uint32 i = first; i < search->nscored; i++)
	{
		near[count] = ranked_at(search, goal, i);
		count += near[count] <= bound;
	}
	for (int i = 0; i < count; i++)
		if (ann_search_ranks(search, &search->scored[ann_ranked_number(near[i])]))
			ann_heap_keep_least(&search->best, goal->rank, near[i]);

	bound = current_bound(search, goal);
	for (int i = 0; i < count; i++)
		if (near[i] <= bound)
			ann_heap_push(&search->frontier, near[i]);
	return bound;
}

/* The heap has least to do if the nearest come first: those it has, or after a descent the last. */
static void
find_best(AnnSearch *search, const AnnSearchGoal *goal)
{
	bool backward = search->best_rank == 0;
	uint32 *listed = search->listed;
	uint32 count = 0;
	AnnRanked first = 0;

	if (backward || search->best_rank > goal->rank)
		search->best.count = 0;
	if (search->best.count > 0)
		first = ann_heap_greatest_kept(&search->best) + 1;
	search->best_rank = goal->rank;

	for (uint32 i = 0, end = search->nscored; i < end; i++)
	{
		listed[count] = i;
		count += ann_search_ranks(search, &search->scored[i]);
	}
	for (uint32 i = 0; i < count; i++)
	{
		AnnRanked ranked = ranked_at(search, goal, listed[backward ? count - 1 - i : i]);

		if (ranked >= first)
			ann_heap_keep_least(&search->best, goal->rank, ranked);
	}
}

/* Set up the heaps for a run, and return the bound. */
static AnnRanked
rank_all(AnnSearch *search, const AnnSearchGoal *goal)
{
	AnnRanked bound;
	uint32 count;

	if (search->best_rank != goal->rank)
		find_best(search, goal);
	bound = current_bound(search, goal);
	count = ann_search_list_within(search,
								   bound == PG_UINT64_MAX ? INFINITY : ann_ranked_distance(bound));
	search->frontier.count = 0;
	for (uint32 i = 0; i < count; i++)
	{
		AnnRanked ranked = ranked_at(search, goal, search->listed[i]);

		if ((ranked <= bound) & !search->scored[search->listed[i]].expanded)
			ann_heap_push(&search->frontier, ranked);
	}
	return bound;
}

static inline AnnNodeId
ranked_node(const AnnSearch *search, AnnRanked ranked)
{
	return search->scored[ann_ranked_number(ranked)].node;
}

/* The next node's list has to be read from disk, so read those that may follow with it. */
static void
fetch_frontier(AnnSearch *search, AnnRanked bound)
{
	AnnRanked next[FETCH_WIDTH];
	AnnNodeId nodes[FETCH_WIDTH] = {0};
	int count = ann_heap_peek(&search->frontier, next, FETCH_WIDTH);

	while (count > 1 && next[count - 1] > bound)
		count--;
	for (int i = 0; i < count; i++)
		nodes[i] = ranked_node(search, next[i]);
	search->graph->fetch_links(search->graph, search->layer, nodes, count);
}

/* Test the nodes whose turn has come, and return the new bound. */
static AnnRanked
test_late(AnnSearch *search, const AnnRanked *next, int count, const AnnSearchGoal *goal)
{
	uint32 positions[MAX_EXPANSIONS];
	int untested = 0;

	for (int i = 0; i < count; i++)
	{
		positions[untested] = ann_ranked_number(next[i]);
		untested += search->scored[positions[untested]].untested;
	}
	test_scored(search, positions, untested);
	for (int i = 0; i < untested; i++)
		if (ann_search_ranks(search, &search->scored[positions[i]]))
			ann_heap_keep_least(&search->best, goal->rank, ranked_at(search, goal, positions[i]));
	return current_bound(search, goal);
}

/* Score a node afresh, and return the new bound. */
static AnnRanked
refine(AnnSearch *search, uint32 position, const AnnSearchGoal *goal)
{
	AnnScored *scored = &search->scored[position];

	search->graph->refine(search->graph, &scored->node, 1, &scored->score);
	scored->rough = false;
	if (scored->passes)
		ann_heap_keep_least(&search->best, goal->rank, ranked_at(search, goal, position));
	return current_bound(search, goal);
}

/* Take the nodes that are to be expanded next off the frontier.  None are left at the goal. */
static int
take_next(AnnSearch *search, AnnRanked bound, AnnSearchGoal *goal, AnnRanked *next)
{
	AnnGraph *graph = search->graph;
	AnnHeap *frontier = &search->frontier;
	int room = search->two_hop || search->layer > 0
				   ? 1
				   : (int) Min(1 + search->hops / HOPS_PER_EXPANSION, MAX_EXPANSIONS);
	int count = 0;

	while (count < room && frontier->count > 0 && frontier->items[0] <= bound)
	{
		AnnNodeId node = ranked_node(search, frontier->items[0]);
		bool is_stretched = search->best.count == goal->rank &&
							frontier->items[0] > ann_heap_greatest_kept(&search->best);

		if (is_stretched && goal->max_stretched == 0)
			break;
		if (count > 0)
			graph->prefetch_links(graph, search->layer, node);
		if (unlikely(!graph->has_links(graph, search->layer, node)))
		{
			if (count > 0)
				break;
			fetch_frontier(search, bound);
		}
		goal->max_stretched -= is_stretched;
		next[count++] = ann_heap_pop(frontier);
	}

	/* Most hops find nothing nearer than the node that is next in line. */
	if (frontier->count > 0)
		graph->prefetch_links(graph, search->layer, ranked_node(search, frontier->items[0]));
	return count;
}

/* Add what a node leads to to the hop, and return the new bound. */
static AnnRanked
expand(AnnSearch *search, uint32 position, AnnRanked bound, const AnnSearchGoal *goal, AnnHop *hop)
{
	AnnScored *scored = &search->scored[position];

	if (scored->rough && search->layer == 0)
	{
		bound = refine(search, position, goal);
		if (ranked_at(search, goal, position) > bound)
			return bound;
	}
	scored->expanded = true;
	ann_hop_from(search, scored, hop);
	return bound;
}

AnnSearchOutcome
ann_search_run(AnnSearch *search, AnnSearchGoal goal)
{
	AnnRanked bound = rank_all(search, &goal);
	AnnRanked next[MAX_EXPANSIONS];
	int count;

	while ((count = take_next(search, bound, &goal, next)) > 0)
	{
		uint32 first = search->nscored;
		AnnHop hop;

		CHECK_FOR_INTERRUPTS();
		if (search->nscored + search->hops > goal.max_scored)
			return ANN_SEARCH_TOO_COSTLY;

		if (search->filter != NULL)
			bound = test_late(search, next, count, &goal);
		hop.count = 0;
		for (int i = 0; i < count; i++)
		{
			if (hop.count + ANN_MAX_LINKS <= ANN_MAX_HOP)
				bound = expand(search, ann_ranked_number(next[i]), bound, &goal, &hop);
			else
				ann_heap_push(&search->frontier, next[i]);
		}
		score_hop(search, &hop);
		bound = rank_hop(search, first, bound, &goal);
	}
	return search->best.count < goal.rank ? ANN_SEARCH_STARVED : ANN_SEARCH_REACHED;
}

/* The reach that takes in the next "count" nodes, or all that are left.  0 if none is. */
AnnRanked
ann_search_reach(AnnSearch *search, const AnnSearchGoal *goal, uint32 count)
{
	AnnHeap *next = &search->frontier; /* which each run sets up anew */

	next->count = 0;
	for (uint32 i = 0; i < search->nscored; i++)
		if (!search->scored[i].expanded)
			ann_heap_keep_least(next, count, ranked_at(search, goal, i));
	return next->count > 0 ? ann_heap_greatest_kept(next) : 0;
}

/* List the nearest of the nodes scored so far, at most "room" of them, and return their number. */
int
ann_search_best(AnnSearch *search, int room, AnnNodeId *best)
{
	AnnSearchGoal goal = ann_beam(room);
	int count;

	find_best(search, &goal);
	search->best_rank = 0;
	count = (int) search->best.count;
	for (int i = count - 1; i >= 0; i--)
		best[i] = ranked_node(search, ~ann_heap_pop(&search->best));
	return count;
}
