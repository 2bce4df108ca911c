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
#include "filter/sink.h"
#include "graph/search.h"

/* Testing a page of keys takes about as long as scoring so many nodes. */
#define ANN_NODES_PER_KEY_PAGE 8

/* In nanoseconds. */
typedef struct AnnListingCost
{
	double start_time;
	double row_time; /* for each row listed */
	double share;    /* of the rows that it is expected to list */
} AnnListingCost;

/* A way to list, as HOT roots, at least the TIDs of all rows that the query wants. */
typedef struct AnnTidSource
{
	void (*list)(void *arg, AnnTidSink *sink);
	void *arg;
	AnnListingCost cost;
} AnnTidSource;

typedef struct AnnFilter
{
	AnnNodeFilter nodes;
	AnnStore *store;

	/* Row pages are tested when they are first needed. */
	bool tests_keys;
	bool tests_states; /* not worth reading while no node is free */
	List *tests;
	bool calls_out;
	AnnNodeSet tested;   /* one member for every eight nodes */
	AnnNodeId known_end; /* all nodes below it were tested */
	AnnNodeSet keyed;    /* those that passed */
	uint32 nkeyed;

	AnnTidSink *listed; /* or NULL */
} AnnFilter;

extern void ann_filter_init(AnnFilter *filter, AnnStore *store, ScanKey keys, int nkeys);
extern void ann_filter_list(AnnFilter *filter, AnnTidSource *source);
extern bool ann_filter_passes_list(AnnFilter *filter, AnnNodeId list);
extern int ann_filter_next(AnnFilter *filter, AnnNodeId *cursor, AnnNodeId end, AnnNodeId *nodes,
						   int room);
extern uint32 ann_filter_count_keys(AnnFilter *filter);
extern double ann_filter_sample_keys(AnnFilter *filter);

static inline bool
ann_filter_is_active(const AnnFilter *filter)
{
	return filter->tests_keys || filter->listed != NULL;
}

#endif /* ANN_FILTER_H */
