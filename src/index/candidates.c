/*
 * candidates.c
 *	  The nodes whose rows a scan should look at, by the least distance that each may have.
 *
 * A walk offers the nodes that it has found, by a bound that holds all but rarely.
 * An exhaustive search scores every passing node, and its bound always holds.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "graph/pool.h"
#include "index/candidates.h"
#include "index/options.h"
#include "miscadmin.h"
#include "storage/graph.h"
#include "utils/memutils.h"

/* The beam that takes a search to the query's surroundings, to see what passes there. */
#define APPROACH_WIDTH 6

/* Where tests are slow, it tests no more nodes than it should take for so many to pass. */
#define SAMPLE_PASSING 12

/* The least beam, its slack and its doubt, at the default effort. */
#define DEFAULT_WIDTH 10
#define DEFAULT_SLACK 0.18f
#define DEFAULT_DOUBT 2.5f

/*
 * Where every node is about equally far, these end the walk: the nodes that it expands
 * for being within the slack, and those that it adds in order to settle.
 */
#define DEFAULT_MAX_STRETCHED 400
#define DEFAULT_MAX_WIDENED 8000

/* A larger graph has more places to get stuck in, so past this size the effort grows with it. */
#define LARGE_GRAPH_NODES 500000.0f
#define LARGE_GRAPH_POWER 0.2f

/* Nodes that an exhaustive search lists and scores together. */
#define EXHAUSTIVE_BATCH 1024

/* It queues so many nodes more than it expects to need, to spare itself a second pass. */
#define EXHAUSTIVE_SPARES 50

AnnLeftOut ann_left_out;

static bool
leaves_one_out(const AnnStore *store)
{
	return ann_left_out.index == RelationGetRelid(store->rel);
}

/* Allocates in the current context, as do all of these.  Nodes past "radius" may be left out. */
void
ann_candidates_init(AnnCandidates *candidates, AnnFilter *filter, const float *point, float radius)
{
	float size = Max((float) filter->store->meta.counters.nodes / LARGE_GRAPH_NODES, 1);
	float effort = ann_index_effort(filter->store->rel) * powf(size, LARGE_GRAPH_POWER);

	*candidates = (AnnCandidates){.store = filter->store,
								  .filter = filter,
								  .point = point,
								  .entry = filter->store->meta.counters.entry,
								  .effort = effort,
								  .beyond = -INFINITY,
								  .radius = radius};
	ann_nodeset_init(&candidates->taken, filter->store->meta.counters.nodes);
	if (leaves_one_out(filter->store))
		ann_nodeset_add(&candidates->taken, ann_left_out.node);
	ann_heap_init(&candidates->queue);
}

static AnnSearch *
get_search(AnnCandidates *candidates)
{
	AnnStore *store = candidates->store;

	if (candidates->search == NULL)
	{
		candidates->search = palloc(sizeof(AnnSearch));
		ann_search_begin(candidates->search,
						 ann_stored_graph(store, candidates->point, ANN_PROBE_LIKELY),
						 candidates->entry);
		if (leaves_one_out(store))
			ann_search_meet(candidates->search, ann_left_out.node);
		ann_search_descend(candidates->search, 0);
	}
	return candidates->search;
}

/* Walk to the query, and test the nodes around it.  "share" of them are expected to pass. */
AnnSurroundings
ann_candidates_approach(AnnCandidates *candidates, double share)
{
	AnnSearch *search = get_search(candidates);
	AnnSurroundings near = {0};
	uint32 sample;

	if (search->filter == NULL)
		ann_search_run(search, ann_beam(APPROACH_WIDTH));

	/* The first ones lie along the way. */
	sample = search->nscored - search->nscored / 3;
	if (candidates->filter->nodes.is_slow)
		sample = (uint32) Min(sample, SAMPLE_PASSING / share);
	ann_search_set_filter(search, &candidates->filter->nodes, false, sample);
	near.tested = sample;
	for (uint32 i = search->nscored - sample; i < search->nscored; i++)
		near.passed += search->scored[i].passes;
	return near;
}

static const AnnScored *
last_of_best(const AnnSearch *search)
{
	return &search->scored[ann_ranked_number(ann_heap_greatest_kept(&search->best))];
}

/* Under a filter, the beam is made of the results and of the failing nodes that it follows. */
static uint32
beam_width(AnnSearch *search)
{
	float last = last_of_best(search)->score.estimate;
	uint32 width = 0;

	if (search->filter == NULL)
		return search->best.count;
	for (uint32 i = 0, count = ann_search_list_within(search, last); i < count; i++)
	{
		const AnnScored *scored = &search->scored[search->listed[i]];

		width += ann_search_followed(search, scored) & (scored->score.estimate <= last);
	}
	return width;
}

/*
 * An inner product has no zero to count a stretch from.  Take the key that a
 * node like the one found would have if it lay along the query, unless the keys
 * that were met spread further than that, as they do far from the origin.
 */
static float
key_origin(AnnCandidates *candidates, const AnnScored *found)
{
	AnnStore *store = candidates->store;
	AnnCodeHeader *code;
	float *point;
	double sum = 0;
	double aligned;

	if (store->codec.metric != ANN_METRIC_IP)
		return 0;

	code = palloc(store->codec.code_size);
	point = palloc(store->codec.dims * sizeof(float));
	ann_code_read(store, found->node, code);
	ann_code_decode(store, code, point);
	aligned = -sqrtf(ann_codec_square(&store->codec, point)) *
			  sqrtf(ann_codec_square(&store->codec, candidates->point));

	for (uint32 i = 0; i < candidates->search->nscored; i++)
		sum += candidates->search->scored[i].score.estimate;
	return (float) Min(aligned, 2.0 * found->score.estimate - sum / candidates->search->nscored);
}

/*
 * How much farther than its last result a walk looks, as a share of that key.
 * The nodes within it multiply as it grows, so it takes the logarithm of the
 * effort to make the work about proportional.  A wide beam needs less of it.
 */
static float
slack_for(float effort, uint32 width, const AnnShape *shape)
{
	float slack = DEFAULT_SLACK * log1pf(DEFAULT_WIDTH * effort) / log1pf(DEFAULT_WIDTH) *
				  sqrtf((float) DEFAULT_WIDTH / (float) Max(width, DEFAULT_WIDTH));

	/* That is for a key that is a square, as L1 in effect is between sparse vectors. */
	if (shape->metric == ANN_METRIC_JACCARD)
		return slack / 3;
	if (shape->metric == ANN_METRIC_HAMMING ||
		(shape->metric == ANN_METRIC_L1 && shape->input != ANN_INPUT_SPARSEVEC))
		return slack / 2;
	return slack;
}

/*
 * A beam of fixed width is too wide for easy queries and too narrow where many
 * nodes are about equally far.  So a narrow beam goes first, and the walk then
 * takes in whatever is not much farther than its last result.
 */
static AnnSearchOutcome
run_walk(AnnCandidates *candidates, AnnSearch *search, uint32 rank, uint32 max_scored)
{
	float effort = candidates->effort;
	AnnSearchGoal goal = ann_beam(Max(rank, (uint32) (DEFAULT_WIDTH * effort)));
	AnnSearchOutcome outcome;

	/* What a walk misses among sparse vectors leaves few signs for settling to go by. */
	float trust_in_slack = candidates->store->codec.quantizer == ANN_QUANTIZER_SPARSE ? 2 : 1;

	goal.doubt = 1;
	goal.max_scored = max_scored;
	outcome = ann_search_run(search, goal);
	if (outcome != ANN_SEARCH_REACHED)
		return outcome;

	goal.stretch = 1 + slack_for(effort, beam_width(search), &candidates->store->meta.shape);
	goal.doubt = Min(1 + (DEFAULT_DOUBT - 1) * sqrtf(effort), ANN_STANDARD_ERRORS);
	goal.origin = key_origin(candidates, last_of_best(search));
	goal.max_stretched = (uint32) (DEFAULT_MAX_STRETCHED * effort * trust_in_slack);
	outcome = ann_search_run(search, goal);
	if (outcome != ANN_SEARCH_REACHED)
		return outcome;

	goal.max_stretched = (uint32) (DEFAULT_MAX_WIDENED * effort);
	return ann_search_settle(search, goal, effort / trust_in_slack);
}

/*
 * Walk until the nearest "rank" passing nodes are known, and queue them.  Returns
 * false if the walk runs dry, or would score more than "max_scored" nodes.  With
 * two hops, "stones" is the share of all nodes to use as stepping stones.
 */
bool
ann_candidates_walk(AnnCandidates *candidates, bool two_hop, double stones, uint32 rank,
					uint32 max_scored)
{
	AnnSearch *search = get_search(candidates);
	const AnnScored *last;

	if (two_hop != search->two_hop)
		ann_search_set_filter(search, search->filter, two_hop, 0);
	search->stones = (uint32) (stones * PG_UINT32_MAX);
	if (run_walk(candidates, search, rank, max_scored) != ANN_SEARCH_REACHED)
		return false;

	/* Every node that could turn out nearer than the last one is queued too. */
	last = last_of_best(search);
	candidates->beyond = 2 * last->score.estimate - last->score.lower;
	candidates->queue.count = 0;
	for (uint32 i = 0, count = ann_search_list_within(search, candidates->beyond); i < count; i++)
	{
		const AnnScored *scored = &search->scored[search->listed[i]];

		if (ann_search_ranks(search, scored) && !ann_nodeset_has(&candidates->taken, scored->node))
			ann_heap_push(&candidates->queue, ann_ranked(scored->score.lower, scored->node));
	}
	return true;
}

/* Unsigned order, in a type that tuplesort knows. */
static Datum
ranked_datum(AnnRanked ranked)
{
	return Int64GetDatum((int64) (ranked ^ (UINT64CONST(1) << 63)));
}

/*
 * Score the passing nodes that were not taken.  Keep at least the "size" nearest in
 * "nearest", or if that is NULL, give them all to the sort.
 */
static void
score_all(AnnCandidates *candidates, AnnPool *nearest, int size)
{
	AnnNodeId end = candidates->store->meta.counters.nodes;
	AnnNodeId cursor = 0;
	float bound = candidates->radius;
	AnnScorer scorer;

	ann_scorer_init(&scorer, candidates->store, &candidates->store->codec, candidates->point,
					ANN_PROBE_CERTAIN);
	while (cursor < end)
	{
		AnnNodeId nodes[EXHAUSTIVE_BATCH];
		AnnScore scores[EXHAUSTIVE_BATCH];
		int count = ann_filter_next(candidates->filter, &cursor, end, nodes, lengthof(nodes));

		CHECK_FOR_INTERRUPTS();
		if (candidates->point != NULL)
			ann_score_nodes(&scorer, nodes, count, scores);
		candidates->scored += count;

		for (int i = 0; i < count; i++)
		{
			float lower = candidates->point != NULL ? scores[i].lower : -INFINITY;

			if (lower > bound || ann_nodeset_has(&candidates->taken, nodes[i]))
				continue;
			if (nearest == NULL)
			{
				tuplesort_putdatum(candidates->rest, ranked_datum(ann_ranked(lower, nodes[i])),
								   false);
				continue;
			}
			ann_pool_offer(nearest, size, lower, nodes[i]);
			bound = Min(bound, nearest->limit);
		}
	}
}

/* Offer every passing node from now on.  About "rank" more are expected to be needed. */
void
ann_candidates_exhaust(AnnCandidates *candidates, uint32 rank)
{
	uint32 most = (uint32) Min(work_mem * (1024.0 / 4 / sizeof(AnnRanked)), MaxAllocSize / 32);
	uint32 size = 2 * Min(rank, most) + EXHAUSTIVE_SPARES;
	AnnPools pools;
	AnnPool *nearest;

	ann_candidates_end(candidates);
	candidates->exhaustive = true;
	candidates->queue.count = 0;
	candidates->complete = false;
	candidates->beyond = -INFINITY;
	if (size > most)
		return;

	ann_pools_init(&pools, 1, (int) size);
	ann_pools_clear(&pools, 1);
	nearest = ann_pool(&pools, 0);
	score_all(candidates, nearest, (int) size);
	candidates->complete = nearest->limit == INFINITY;
	candidates->beyond = nearest->limit;
	for (int i = 0; i < nearest->count; i++)
		ann_heap_push(&candidates->queue, nearest->items[i]);
	pfree(pools.pools);
}

/* Queue the next node of an exhaustive search, having used up those that it queued at first. */
static void
queue_from_rest(AnnCandidates *candidates)
{
	Datum datum;
	bool isnull;

	if (candidates->rest == NULL)
	{
		candidates->rest = tuplesort_begin_datum(INT8OID, Int8LessOperator, InvalidOid, false,
												 work_mem, NULL, TUPLESORT_NONE);
		score_all(candidates, NULL, 0);
		tuplesort_performsort(candidates->rest);
	}
	if (ann_tuplesort_getdatum(candidates->rest, &datum, &isnull))
		ann_heap_push(&candidates->queue, DatumGetInt64(ranked_datum(DatumGetInt64(datum))));
	else
		candidates->complete = true;
}

/* Set the least key that a node not yet taken may have.  Returns false if none is left. */
bool
ann_candidates_floor(AnnCandidates *candidates, float *lower)
{
	const AnnHeap *queue = &candidates->queue;

	if (queue->count == 0 && candidates->rest != NULL && !candidates->complete)
		queue_from_rest(candidates);
	if (queue->count == 0 && candidates->complete)
		return false;
	*lower = queue->count > 0 ? ann_ranked_distance(queue->items[0]) : candidates->beyond;
	return *lower <= candidates->radius;
}

/* Return the next node, or ANN_NO_NODE if none is left or a walk has to go further first. */
AnnNodeId
ann_candidates_take(AnnCandidates *candidates)
{
	AnnHeap *queue = &candidates->queue;
	AnnNodeId node;

	if (queue->count == 0 && candidates->exhaustive && !candidates->complete)
		queue_from_rest(candidates);
	if (queue->count == 0)
		return ANN_NO_NODE;

	node = ann_ranked_number(ann_heap_pop(queue));
	ann_nodeset_add(&candidates->taken, node);
	return node;
}

/* List up to "room" of the queued nodes that are next, without taking them. */
int
ann_candidates_peek(AnnCandidates *candidates, AnnNodeId *nodes, int room)
{
	AnnRanked next[ANN_MAX_FETCH];
	int count = ann_heap_peek(&candidates->queue, next, Min(room, ANN_MAX_FETCH));

	for (int i = 0; i < count; i++)
		nodes[i] = ann_ranked_number(next[i]);
	return count;
}

/* How many nodes were scored since the last call. */
uint64
ann_candidates_new_scores(AnnCandidates *candidates)
{
	uint64 before = candidates->reported;

	candidates->reported =
		candidates->scored + (candidates->search ? candidates->search->nscored : 0);
	return candidates->reported - before;
}

void
ann_candidates_end(AnnCandidates *candidates)
{
	if (candidates->rest != NULL)
		tuplesort_end(candidates->rest);
	candidates->rest = NULL;
}
