/*
 * build.c
 *	  CREATE INDEX, row by row.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xloginsert.h"
#include "index/am.h"
#include "index/tuple.h"

static void
add_row(Relation index, ItemPointer tid, Datum *values, bool *isnull, bool alive, void *info)
{
	ann_insert(index, values, isnull, tid, NULL, UNIQUE_CHECK_NO, false, info);
}

IndexBuildResult *
ann_build(Relation heap, Relation index, IndexInfo *info)
{
	IndexBuildResult *result = palloc(sizeof(IndexBuildResult));
	AnnShape shape;

	ann_index_shape(index, &shape);
	ann_store_create(index, MAIN_FORKNUM, &shape);
	if (RelationNeedsWAL(index))
		log_newpage_range(index, MAIN_FORKNUM, 0, 1, true);
	result->heap_tuples =
		table_index_build_scan(heap, index, info, true, true, add_row, info, NULL);
	result->index_tuples = result->heap_tuples;
	return result;
}

void
ann_build_empty(Relation index)
{
	AnnShape shape;

	ann_index_shape(index, &shape);
	ann_store_create(index, INIT_FORKNUM, &shape);
}

char *
ann_build_phase_name(int64 phase)
{
	return NULL;
}
