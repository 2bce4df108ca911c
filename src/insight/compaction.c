/*
 * compaction.c
 *	  Finding the indexes that a rebuild would shrink.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/index.h"
#include "catalog/pg_class.h"
#include "funcapi.h"
#include "insight/compaction.h"
#include "index/open.h"
#include "storage/lmgr.h"
#include "storage/usage.h"
#include "utils/guc.h"

#define DEFAULT_THRESHOLD 0.2

typedef struct Candidate
{
	Oid index;
	Oid table;
	BlockNumber pages;
	double reclaimable; /* pages */
} Candidate;

static double threshold = DEFAULT_THRESHOLD;

/* Must run before the "annpg" prefix is reserved, which drops values that have no setting yet. */
void
ann_compaction_init(void)
{
	DefineCustomRealVariable("annpg.compaction_threshold",
							 "Sets the reclaimable share above which an index is due a rebuild.",
							 NULL, &threshold, DEFAULT_THRESHOLD, 0, 1, PGC_USERSET, 0, NULL, NULL,
							 NULL);
}

static List *
list_our_indexes(void)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	List *indexes = NIL;
	HeapTuple tuple;

	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

		if (class->relkind == RELKIND_INDEX && ann_is_our_method(class->relam))
			indexes = lappend_oid(indexes, class->oid);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return indexes;
}

/* The index's table is locked. */
static void
measure_index(Candidate *candidate)
{
	Relation index;

	if (!ConditionalLockRelationOid(candidate->index, AccessShareLock))
		return;
	index = try_relation_open(candidate->index, NoLock);
	if (index != NULL)
	{
		if (index->rd_index->indisvalid && ann_is_readable(index) &&
			ann_may_count_rows(candidate->table))
		{
			AnnUsage usage;

			ann_usage_count(ann_store_open(index), &usage);
			candidate->pages = usage.pages;
			candidate->reclaimable = ann_usage_reclaimable(&usage);
		}
		relation_close(index, NoLock);
	}
	UnlockRelationOid(candidate->index, AccessShareLock);
}

static int
most_reclaimable_first(const ListCell *a, const ListCell *b)
{
	const Candidate *first = lfirst(a);
	const Candidate *second = lfirst(b);

	return (first->reclaimable < second->reclaimable) - (first->reclaimable > second->reclaimable);
}

/*
 * Returns NULL unless the index is due.  One that is exclusively locked is not: it is
 * being dropped or rewritten, and monitoring should not queue behind that.
 */
static Candidate *
consider_index(Oid index)
{
	Candidate *candidate = palloc0(sizeof(Candidate));

	candidate->index = index;
	candidate->table = IndexGetRelation(index, true);
	if (!OidIsValid(candidate->table) ||
		!ConditionalLockRelationOid(candidate->table, AccessShareLock))
		return NULL;
	measure_index(candidate);
	UnlockRelationOid(candidate->table, AccessShareLock);
	return candidate->reclaimable > threshold * candidate->pages ? candidate : NULL;
}

bool
ann_index_is_due(Oid index)
{
	return consider_index(index) != NULL;
}

static List *
find_candidates(void)
{
	List *indexes = list_our_indexes();
	List *candidates = NIL;
	ListCell *cell;

	foreach(cell, indexes)
	{
		Candidate *candidate = consider_index(lfirst_oid(cell));

		if (candidate != NULL)
			candidates = lappend(candidates, candidate);
	}
	list_sort(candidates, most_reclaimable_first);
	return candidates;
}

PG_FUNCTION_INFO_V1(ann_compaction_candidates);

Datum
ann_compaction_candidates(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *candidates = find_candidates();
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, candidates)
	{
		const Candidate *candidate = lfirst(cell);
		Datum values[] = {ObjectIdGetDatum(candidate->index), ObjectIdGetDatum(candidate->table),
						  Int64GetDatum((int64) candidate->pages * BLCKSZ),
						  Int64GetDatum((int64) (candidate->reclaimable * BLCKSZ)),
						  Float8GetDatum(candidate->reclaimable / candidate->pages)};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
