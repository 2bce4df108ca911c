/*
 * scan.h
 *	  The ordered scan, which both the plain and the custom scan node drive.
 */
#ifndef ANN_SCAN_H
#define ANN_SCAN_H

#include "filter/strategy.h"
#include "index/heaprow.h"

#define ANN_NO_LIMIT (-1)

/* What stands in for a LIMIT where a walk is wanted and none is known. */
#define ANN_UNKNOWN_LIMIT 10

/* What a scan has done; it adds to these. */
typedef struct AnnScanStats
{
	uint64 nodes_scored;
	uint64 rows_reranked;
	uint64 rows_rejected;                            /* visible, but not wanted */
	AnnStrategy strategies[ANN_STRATEGY_EXHAUSTIVE]; /* in order of first use; then AUTO */
	bits32 sources;                                  /* 1 << position in the request */
} AnnScanStats;

/* Returns whether the row in the reader's slot is wanted. */
typedef bool (*AnnRowTest)(void *arg);
typedef bool (*AnnDistanceTest)(void *arg, NullableDatum distance);

typedef struct AnnScanRequest
{
	AnnHeapReader *reader;
	const AnnValue *query; /* or NULL */
	bool nulls_first;
	bool nans_first; /* as under DESC, since NaN is the greatest number */
	double radius;   /* numbers above this are not wanted, and then neither is NULL */

	/*
	 * So many rows are found before the first is returned.  More can be had, but
	 * one that turns up too late to keep the order is left out.  With ANN_NO_LIMIT
	 * none ever is.
	 */
	int64 limit;

	ScanKey keys;
	int nkeys;
	AnnTidSource *sources[ANN_MAX_TID_SOURCES];

	/* Each is optional, and is called at most once for a row, in this order. */
	AnnRowTest test_row;
	AnnDistanceTest test_distance;
	void *test_arg;
	double expected_share; /* of the rows that keys and tests will pass */
	double key_share;      /* that the keys alone will */
	double qual_time;

	AnnScanStats *stats;
} AnnScanRequest;

typedef struct AnnScan AnnScan;

/* A scan lives in the memory context that it begins in, and must be called in that. */
extern AnnScan *ann_scan_begin(const AnnScanRequest *request);
extern bool ann_scan_next(AnnScan *scan, ItemPointer tid, NullableDatum *distance);
extern void ann_scan_end(AnnScan *scan);

#endif /* ANN_SCAN_H */
