/*
 * scan.c
 *	  The ordered scan, which both the plain and the custom scan node drive.
 *
 * Candidates come with a lower bound on their distance.  Each one's row is
 * fetched and tested, and waits with its exact distance until no candidate that
 * is left could be nearer.  So only what the codes' error leaves open is fetched.
 *
 * A wider walk may find rows nearer than those that seemed ready.  That is why a
 * whole batch, the LIMIT, is gathered before any of it is returned: until then
 * rows can go back to wait, and if the walk fails, an exhaustive search finishes
 * the batch with nothing lost.
 */
#include "postgres.h"

#include <math.h>

#include "index/pending.h"
#include "index/readahead.h"
#include "index/steer.h"
#include "index/tuple.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/float.h"

/* The least size of a batch that follows the first. */
#define MIN_BATCH 16

struct AnnScan
{
	AnnScanRequest request;
	AnnStore *store;
	AnnFilter filter;
	AnnCandidates candidates;
	AnnSteering steering;
	AnnPending pending;
	bool all_tie; /* the query is NULL or has no direction */
	bool ended;
	int read_ahead; /* candidates whose rows were asked for */

	List *batch; /* of AnnPendingRow, in order */
	int batch_returned;
	uint64 returned;
	AnnPendingRow last; /* returned, if any was */
};

static void
set_order(const AnnScan *scan, AnnPendingRow *row, NullableDatum distance)
{
	row->distance = 0;
	if (distance.isnull)
		row->tier = scan->request.nulls_first ? ANN_TIER_NULL_FIRST : ANN_TIER_NULL;
	else if (isnan(DatumGetFloat8(distance.value)))
		row->tier = scan->request.nans_first ? ANN_TIER_NAN_FIRST : ANN_TIER_NAN;
	else
	{
		row->tier = ANN_TIER_NUMBER;
		row->distance = DatumGetFloat8(distance.value);
	}
}

static NullableDatum
get_distance(const AnnPendingRow *row)
{
	return (NullableDatum){
		Float8GetDatum(row->tier == ANN_TIER_NUMBER ? row->distance : get_float8_nan()),
		row->tier == ANN_TIER_NULL || row->tier == ANN_TIER_NULL_FIRST};
}

static bool
comes_too_late(const AnnScan *scan, const AnnPendingRow *row)
{
	return scan->returned > 0 && ann_pending_order(row, &scan->last) < 0;
}

/* Return the row with its exact distance, or NULL if it is invisible or not wanted. */
static AnnPendingRow *
look_at_row(AnnScan *scan, ItemPointerData tid)
{
	const AnnScanRequest *request = &scan->request;
	NullableDatum distance;
	AnnPendingRow *row;

	CHECK_FOR_INTERRUPTS();
	if (!ann_heap_fetch(request->reader, tid))
		return NULL;
	if (request->test_row && !request->test_row(request->test_arg))
	{
		request->stats->rows_rejected++;
		return NULL;
	}

	distance = ann_heap_distance(request->reader, request->query);
	request->stats->rows_reranked++;
	if (request->test_distance && !request->test_distance(request->test_arg, distance))
	{
		request->stats->rows_rejected++;
		return NULL;
	}

	row = palloc0(sizeof(AnnPendingRow));
	row->tid = tid;
	set_order(scan, row, distance);
	return row;
}

/* Testing a list's keys reads those of the other lists too, so an empty one is not tested. */
static int
next_tids(AnnScan *scan, AnnRowCursor *cursor, ItemPointerData *tids)
{
	bool starts_list = ann_node_is_list(cursor->node) && cursor->overflow == 0;
	int count = ann_rows_next(scan->store, cursor, tids);

	if (starts_list && (count > 0 || !cursor->done) &&
		!ann_filter_passes_list(&scan->filter, cursor->node))
	{
		cursor->done = true;
		return 0;
	}
	return count;
}

/* Return the next of the twins that is wanted, or NULL if none is left. */
static AnnPendingRow *
next_twin(AnnScan *scan, AnnTwins *twins)
{
	for (;;)
	{
		ItemPointerData tids[ANN_MAX_ROWS_PER_PAGE];

		while (twins->next < twins->count)
		{
			AnnPendingRow *row = look_at_row(scan, twins->tids[twins->next++]);

			if (row != NULL)
				return row;
		}
		if (twins->tids != NULL)
			pfree(twins->tids);
		twins->tids = NULL;
		if (twins->cursor.done)
			return NULL;
		twins->next = 0;
		twins->count = next_tids(scan, &twins->cursor, tids);
		twins->tids = palloc(twins->count * sizeof(ItemPointerData));
		memcpy(twins->tids, tids, twins->count * sizeof(ItemPointerData));
	}
}

static void
defer_twins(AnnScan *scan, const AnnTwins *twins, const AnnPendingRow *order)
{
	AnnPendingRow *entry = palloc(sizeof(AnnPendingRow));

	*entry = *order;
	entry->twins = palloc(sizeof(AnnTwins));
	*entry->twins = *twins;
	ann_pending_add(&scan->pending, entry);
}

/* Find the node's first wanted row.  The others tie with it, and can wait until it is out. */
static void
open_node(AnnScan *scan, AnnNodeId node)
{
	AnnTwins twins = {.cursor = {.node = node}};
	AnnPendingRow *row = next_twin(scan, &twins);

	if (row == NULL)
	{
		scan->steering.barren++;
		return;
	}
	scan->steering.fruitful++;
	ann_pending_add(&scan->pending, row);
	if (twins.next < twins.count || !twins.cursor.done)
		defer_twins(scan, &twins, row);
	else
		pfree(twins.tids);
}

static void
free_twins(AnnPendingRow *entry)
{
	pfree(entry->twins);
	pfree(entry);
}

/* Twins are first in line: put one more of them there, or drop the entry. */
static void
advance_twins(AnnScan *scan, AnnPendingRow *entry)
{
	AnnPendingRow *row = next_twin(scan, entry->twins);

	if (row != NULL)
		ann_pending_add(&scan->pending, row);
	else
		free_twins(ann_pending_pop(&scan->pending));
}

static void
spill_twins(AnnScan *scan, AnnTwins *twins)
{
	AnnPendingRow *row;

	while ((row = next_twin(scan, twins)) != NULL)
		ann_pending_spill(&scan->pending, row);
}

static void
take_back_batch(AnnScan *scan)
{
	ListCell *cell;

	foreach(cell, scan->batch)
		ann_pending_add(&scan->pending, lfirst(cell));
	list_free(scan->batch);
	scan->batch = NIL;
}

/* The bounds are so loose that too many rows are waiting.  Sort all that are left. */
static void
spill(AnnScan *scan)
{
	AnnNodeId node;

	take_back_batch(scan);
	while (ann_pending_first(&scan->pending) != NULL)
	{
		AnnPendingRow *entry = ann_pending_pop(&scan->pending);

		if (entry->twins == NULL)
			ann_pending_spill(&scan->pending, entry);
		else
		{
			spill_twins(scan, entry->twins);
			free_twins(entry);
		}
	}

	ann_steer_to_end(&scan->steering);
	while ((node = ann_candidates_take(&scan->candidates)) != ANN_NO_NODE)
		spill_twins(scan, &(AnnTwins){.cursor = {.node = node}});
	ann_pending_sort(&scan->pending);
}

/* Whether no candidate can come before the entry. */
static bool
is_next(const AnnScan *scan, const AnnPendingRow *entry, float floor)
{
	if (scan->all_tie)
		return entry->tier != ANN_TIER_NULL || scan->request.query == NULL;
	if (entry->tier != ANN_TIER_NUMBER)
		return entry->tier < ANN_TIER_NUMBER && scan->candidates.point != NULL;
	return ann_metric_key(scan->store->codec.metric, entry->distance) <= floor &&
		   scan->candidates.point != NULL;
}

/* Have the choice of candidates made again.  What a walk has put in order may change. */
static void
steer(AnnScan *scan, uint64 size)
{
	uint64 found = scan->returned + list_length(scan->batch);
	int64 limit = scan->request.limit;

	ann_steer(&scan->steering, found,
			  Max(scan->returned + size,
				  limit == ANN_NO_LIMIT ? scan->store->meta.counters.nodes : (uint64) limit));
	take_back_batch(scan);
}

static void
open_next_node(AnnScan *scan, uint64 size)
{
	int64 missing = scan->request.limit - (int64) scan->returned - list_length(scan->batch);
	double wanted = missing > 0 ? (double) missing : (double) size;
	AnnNodeId node;

	if (scan->read_ahead == 0)
		scan->read_ahead = ann_read_ahead(scan->request.reader, &scan->candidates, wanted,
										  scan->steering.situation.row_share);
	scan->read_ahead--;

	node = ann_candidates_take(&scan->candidates);
	if (node != ANN_NO_NODE)
		open_node(scan, node);
	else if (!scan->candidates.complete)
		steer(scan, size);
}

/* Gather the next "size" rows, or as many as are left. */
static void
gather(AnnScan *scan, uint64 size)
{
	const AnnSteering *steering = &scan->steering;

	/* An exhaustive search never has to take a row back, so it goes one at a time. */
	while ((uint64) list_length(scan->batch) < (scan->candidates.exhaustive ? 1 : size))
	{
		uint64 used = scan->returned + list_length(scan->batch) + steering->barren;
		AnnPendingRow *first = ann_pending_first(&scan->pending);
		float floor = 0;
		bool more = ann_candidates_floor(&scan->candidates, &floor);

		CHECK_FOR_INTERRUPTS();
		if (more && used >= steering->vouched)
			steer(scan, size);
		else if (ann_pending_is_full(&scan->pending) && !scan->pending.sorted)
			spill(scan);
		else if (first != NULL &&
				 (!more || first->tier == ANN_TIER_UNKNOWN || is_next(scan, first, floor)))
		{
			if (first->twins != NULL)
				advance_twins(scan, first);
			else if (comes_too_late(scan, first))
				pfree(ann_pending_pop(&scan->pending));
			else
				scan->batch = lappend(scan->batch, ann_pending_pop(&scan->pending));
		}
		else if (!more)
		{
			scan->ended = true;
			return;
		}
		else
			open_next_node(scan, size);
	}
}

static uint64
batch_size(const AnnScan *scan)
{
	if (scan->returned == 0)
		return Max(scan->request.limit, 1);
	return Max(scan->returned, MIN_BATCH);
}

static int
compare_in_batch(const ListCell *a, const ListCell *b)
{
	return ann_pending_order(lfirst(a), lfirst(b));
}

bool
ann_scan_next(AnnScan *scan, ItemPointer tid, NullableDatum *distance)
{
	AnnPendingRow *row;

	if (scan->batch_returned == list_length(scan->batch))
	{
		list_free_deep(scan->batch);
		scan->batch = NIL;
		scan->batch_returned = 0;
		if (!scan->ended)
			gather(scan, batch_size(scan));

		/* A walk's bounds are only likely, so a row may have joined the batch out of turn. */
		list_sort(scan->batch, compare_in_batch);
		scan->request.stats->nodes_scored += ann_candidates_new_scores(&scan->candidates);
		if (scan->batch == NIL)
			return false;
	}

	row = list_nth(scan->batch, scan->batch_returned++);
	scan->last = *row;
	scan->returned++;
	*tid = row->tid;
	*distance = get_distance(row);
	return true;
}

/* A list's rows wait, like twins, at the place where a sort would put them. */
static void
defer_list(AnnScan *scan, AnnNodeId list)
{
	const AnnScanRequest *request = &scan->request;
	AnnTwins twins = {.cursor = {.node = list}};
	AnnPendingRow order = {.tier = ANN_TIER_UNKNOWN};

	if (list == ANN_LIST_NULL && !isinf(request->radius))
		return;
	if (list != ANN_LIST_EXTREME || scan->all_tie)
		set_order(scan, &order,
				  (NullableDatum){Float8GetDatum(get_float8_nan()),
								  list == ANN_LIST_NULL || request->query == NULL});
	defer_twins(scan, &twins, &order);
}

/* Round up, so that no row at the radius itself is left out. */
static float
radius_key(AnnMetric metric, double radius)
{
	if (metric != ANN_METRIC_IP && radius < 0)
		radius = 0;
	return nextafterf((float) ann_metric_key(metric, radius), INFINITY);
}

AnnScan *
ann_scan_begin(const AnnScanRequest *request)
{
	AnnScan *scan = palloc0(sizeof(AnnScan));
	AnnStore *store = ann_store_open(request->reader->index);
	AnnPointKind kind = ANN_POINT_UNDEFINED;
	float *point = palloc(store->codec.dims * sizeof(float));

	pgstat_count_index_scan(store->rel);
	scan->request = *request;
	scan->store = store;
	if (request->query != NULL)
		kind = ann_value_point(store, request->query, point);
	scan->all_tie = kind == ANN_POINT_UNDEFINED;
	scan->ended = request->query == NULL && !isinf(request->radius);

	ann_filter_init(&scan->filter, store, request->keys, request->nkeys);
	ann_candidates_init(&scan->candidates, &scan->filter, kind == ANN_POINT_ORDINARY ? point : NULL,
						radius_key(store->codec.metric, request->radius));
	ann_steer_init(&scan->steering, &scan->request, &scan->candidates);

	ann_pending_init(&scan->pending);
	for (AnnNodeId list = ANN_LIST_NULL; list < ANN_LIST_NULL + ANN_LISTS; list++)
		defer_list(scan, list);
	return scan;
}

void
ann_scan_end(AnnScan *scan)
{
	ann_candidates_end(&scan->candidates);
	ann_pending_end(&scan->pending);
}
