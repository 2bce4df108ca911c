/*
 * pending.h
 *	  Rows whose place in the order is known, waiting for their turn.
 */
#ifndef ANN_PENDING_H
#define ANN_PENDING_H

#include "lib/pairingheap.h"
#include "storage/rows.h"
#include "utils/tuplesort.h"

/* Rows are ordered by tier, and then by distance. */
typedef enum AnnTier
{
	ANN_TIER_UNKNOWN = -3, /* rows that have to be looked at before any is returned */
	ANN_TIER_NULL_FIRST = -2,
	ANN_TIER_NAN_FIRST = -1,
	ANN_TIER_NUMBER = 0,
	ANN_TIER_NAN = 1,
	ANN_TIER_NULL = 2
} AnnTier;

/* The rows of a node that have not been looked at. */
typedef struct AnnTwins
{
	AnnRowCursor cursor;
	ItemPointerData *tids;
	int count;
	int next;
} AnnTwins;

/* A row that is visible and wanted, or twins that will tie with one. */
typedef struct AnnPendingRow
{
	pairingheap_node link;
	AnnTier tier;
	double distance; /* 0 outside ANN_TIER_NUMBER */
	ItemPointerData tid;
	AnnTwins *twins; /* or NULL */
} AnnPendingRow;

/* Negative if "a" comes first, and 0 if they tie. */
static inline int
ann_pending_order(const AnnPendingRow *a, const AnnPendingRow *b)
{
	if (a->tier != b->tier)
		return a->tier - b->tier;
	return (a->distance > b->distance) - (a->distance < b->distance);
}

typedef struct AnnPending
{
	pairingheap *heap;
	uint64 count;

	/* Past work_mem, all remaining rows go through a sort. */
	Tuplesortstate *sort;
	TupleTableSlot *slot;
	bool sorted;
	AnnPendingRow *from_sort; /* its next row, which is in the heap */
} AnnPending;

extern void ann_pending_init(AnnPending *pending);
extern void ann_pending_add(AnnPending *pending, AnnPendingRow *row);
extern AnnPendingRow *ann_pending_pop(AnnPending *pending);
extern bool ann_pending_is_full(const AnnPending *pending);
extern void ann_pending_spill(AnnPending *pending, AnnPendingRow *row);
extern void ann_pending_sort(AnnPending *pending);
extern void ann_pending_end(AnnPending *pending);

static inline AnnPendingRow *
ann_pending_first(const AnnPending *pending)
{
	return pending->count > 0 ? (AnnPendingRow *) pairingheap_first(pending->heap) : NULL;
}

#endif /* ANN_PENDING_H */
