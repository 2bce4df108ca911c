/*
 * filter.h
 *	  Which nodes may have a row that the query wants?
 *
 * The answer comes from the index's key columns, from a list of TIDs that was
 * made elsewhere, or from both.  It errs only toward yes.
 */
#ifndef ANN_FILTER_H
#define ANN_FILTER_H

#include "filter/keytest.h"
#include "graph/search.h"
#include "storage/tidmap.h"

/* TIDs that are mapped to nodes together. */
#define ANN_TID_BATCH 256

/* A set of nodes and lists. */
typedef struct AnnPassing
{
	AnnNodeSet nodes;
	bool lists[ANN_LISTS];
} AnnPassing;

/* Collects the nodes of the TIDs that it is given. */
typedef struct AnnTidSink
{
	AnnStore *store;
	AnnPassing passing;
	uint32 nnodes;
	ItemPointerData tids[ANN_TID_BATCH];
	int ntids;
	AnnTidMapTiles tiles;
} AnnTidSink;

/* A way to list, as HOT roots, at least the TIDs of all rows that the query wants. */
typedef struct AnnTidSource
{
	void (*list)(void *arg, AnnTidSink *sink);
	void *arg;
	double cost;  /* nanoseconds */
	double share; /* of the rows that it is expected to list */
} AnnTidSource;

typedef struct AnnFilter
{
	AnnNodeFilter nodes;
	AnnStore *store;

	/* Row pages are tested when they are first needed. */
	bool tests_keys;
	List *tests;
	bool calls_out;
	AnnNodeSet tested; /* one member for every eight nodes */
	AnnPassing keyed;

	AnnTidSink *listed; /* or NULL */

	/* What a search has asked, and been told; its owner resets them. */
	double asked;
	double passed;
} AnnFilter;

extern void ann_filter_init(AnnFilter *filter, AnnStore *store, ScanKey keys, int nkeys);
extern void ann_filter_list(AnnFilter *filter, AnnTidSource *source);
extern bool ann_filter_passes_list(AnnFilter *filter, AnnNodeId list);
extern int ann_filter_next(AnnFilter *filter, AnnNodeId *cursor, AnnNodeId end, AnnNodeId *nodes,
						   int room);
extern double ann_filter_sample_keys(AnnFilter *filter);

static inline bool
ann_filter_is_active(const AnnFilter *filter)
{
	return filter->tests_keys || filter->listed != NULL;
}

extern void ann_sink_flush(AnnTidSink *sink);
extern void ann_sink_add_block(AnnTidSink *sink, BlockNumber block);

static inline void
ann_sink_add(AnnTidSink *sink, BlockNumber block, OffsetNumber offset)
{
	ItemPointerSet(&sink->tids[sink->ntids], block, offset);
	if (++sink->ntids == ANN_TID_BATCH)
		ann_sink_flush(sink);
}

#endif /* ANN_FILTER_H */
