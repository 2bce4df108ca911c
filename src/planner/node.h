/*
 * node.h
 *	  The ANN Index Scan node at run time.
 */
#ifndef ANN_SCAN_NODE_H
#define ANN_SCAN_NODE_H

#include "compat.h"
#include "index/scan.h"
#include "planner/plan.h"

typedef struct AnnScanState
{
	CustomScanState custom;
	AnnPlan plan;

	/* Where these use the distance, they read it from the expression context. */
	ExprState *repeatable_quals;
	ExprState *early_quals; /* the other early ones */
	ExprState *late_quals;
	ExprState *bounds; /* late quals that set a radius */

	ExprState *query;
	ExprState *limit;
	ExprState *offset;
	ScanKey keys;
	List *key_arguments; /* an ExprState, or NULL, for each key */

	Relation index;
	AnnHeapReader *reader;
	AnnTidSource sources[ANN_MAX_TID_SOURCES];

	MemoryContext scan_context; /* reset by a rescan */
	AnnScan *scan;              /* NULL until a row is asked for */
	AnnScanStats stats;
	uint64 searches;
} AnnScanState;

/* exprs.c */
extern void ann_init_expressions(AnnScanState *state);
extern void ann_set_distance(AnnScanState *state, NullableDatum distance);
extern const AnnValue *ann_evaluate_query(AnnScanState *state);
extern void ann_evaluate_request(AnnScanState *state, AnnScanRequest *request);

/* sources.c */
extern void ann_list_from_indexes(void *arg, AnnTidSink *sink);
extern void ann_list_from_heap(void *arg, AnnTidSink *sink);

/* explain.c */
extern void ann_explain_scan(CustomScanState *node, List *ancestors, ExplainState *es);

#endif /* ANN_SCAN_NODE_H */
