/*
 * diskann.c
 *	  The diskann access method.
 *
 * It is hnsw's engine under pgvectorscale's options, with defaults for an index
 * that is larger than memory: more edges, so fewer hops, and steering codes, so
 * that a hop reads one page.  The upper layers serve it as entry points.
 */
#include "postgres.h"

#include "compat.h"
#include "index/options.h"
#include "methods.h"

PG_FUNCTION_INFO_V1(ann_diskann_handler);

Datum
ann_diskann_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *am = ann_hnsw_routine();

	am->amoptions = ann_parse_diskann_options;
	PG_RETURN_POINTER(am);
}
