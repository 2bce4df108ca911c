/*
 * hnsw.c
 *	  The hnsw access method.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "builder/build.h"
#include "compat.h"
#include "filter/keys.h"
#include "index/am.h"
#include "index/input.h"
#include "index/options.h"
#include "methods.h"
#include "planner/cost.h"

IndexAmRoutine *
ann_hnsw_routine(void)
{
	IndexAmRoutine *am = makeNode(IndexAmRoutine);

	am->amstrategies = ANN_CONTAINS_STRATEGY;
	am->amsupport = ANN_SUPPORT_PROCS;
	am->amcanorderbyop = true;
	am->amcanmulticol = true;
	am->amoptionalkey = true;
	am->amsearcharray = true;
	am->amsearchnulls = true;
	am->amparallelvacuumoptions = VACUUM_OPTION_PARALLEL_BULKDEL | VACUUM_OPTION_PARALLEL_CLEANUP;

	am->ambuild = ann_build;
	am->ambuildempty = ann_build_empty;
	am->ambuildphasename = ann_build_phase_name;
	am->aminsert = ann_insert;
	am->ambulkdelete = ann_bulk_delete;
	am->amvacuumcleanup = ann_vacuum_cleanup;
	am->amcostestimate = ann_cost_estimate;
	am->amoptions = ann_parse_hnsw_options;
	am->amvalidate = ann_validate;
	am->ambeginscan = ann_begin_scan;
	am->amrescan = ann_rescan;
	am->amgettuple = ann_get_tuple;
	am->amendscan = ann_end_scan;

	return am;
}

PG_FUNCTION_INFO_V1(ann_hnsw_handler);

Datum
ann_hnsw_handler(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(ann_hnsw_routine());
}
