/*
 * samples.c
 *	  Rows drawn as queries, and how far their true neighbours are.
 *
 * The table is read twice, however many samples there are, and through SQL, so
 * that privileges and row security apply.  Distances come from the operator:
 * nothing here trusts the index or knows the vector's type.
 */
#include "postgres.h"

#include <math.h>

#include "common/pg_prng.h"
#include "executor/spi.h"
#include "index/tuple.h"
#include "insight/samples.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/ruleutils.h"

#define FETCH_ROWS 64

/* Fixed, so that two calls on an unchanged table can be compared. */
#define SAMPLE_SEED 1

typedef void (*RowVisitor)(void *arg, AnnRowId row, Datum vector);

typedef struct Reservoir
{
	MemoryContext context;
	pg_prng_state random;
	AnnSample *samples;
	int capacity;
	uint64 seen;
} Reservoir;

typedef struct Neighbourhoods
{
	FmgrInfo distance;
	AnnSample *samples;
	binaryheap **nearest; /* for each sample, its least distances with the greatest on top */
	int count;
} Neighbourhoods;

AnnIndexedRows
ann_indexed_rows(Relation index)
{
	Oid table = index->rd_index->indrelid;
	Oid type = index->rd_opcintype[0];
	char *name = get_rel_name(table);
	Node *predicate = (Node *) make_ands_explicit(RelationGetIndexPredicate(index));

	return (AnnIndexedRows){
		.vector = TextDatumGetCString(DirectFunctionCall3(pg_get_indexdef_ext,
														  ObjectIdGetDatum(RelationGetRelid(index)),
														  Int32GetDatum(1), BoolGetDatum(false))),
		.source =
			psprintf("FROM %s%s WHERE %s",
					 index->rd_rel->relkind == RELKIND_PARTITIONED_INDEX ? "" : "ONLY ",
					 quote_qualified_identifier(get_namespace_name(get_rel_namespace(table)), name),
					 deparse_expression(predicate, deparse_context_for(name, table), false, false)),
		.type = type,
		.distance = get_opfamily_member(index->rd_opfamily[0], type, type, ANN_DISTANCE_STRATEGY)};
}

AnnRowId
ann_row_id(HeapTuple tuple, TupleDesc columns)
{
	bool isnull;

	return (AnnRowId){DatumGetObjectId(SPI_getbinval(tuple, columns, 1, &isnull)),
					  *(ItemPointer) DatumGetPointer(SPI_getbinval(tuple, columns, 2, &isnull))};
}

/* The visitor runs in a context that is reset after each row. */
static void
visit_rows(const AnnIndexedRows *rows, RowVisitor visitor, void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext scratch = AllocSetContextCreate(caller, "annpg sample", ALLOCSET_DEFAULT_SIZES);
	char *sql = psprintf(ANN_ROW_ID_SQL ", %s %s", rows->vector, rows->source);
	Portal cursor =
		SPI_cursor_open_with_args(NULL, sql, 0, NULL, NULL, NULL, true, CURSOR_OPT_NO_SCROLL);

	do
	{
		SPI_cursor_fetch(cursor, true, FETCH_ROWS);
		MemoryContextSwitchTo(scratch);
		for (uint64 i = 0; i < SPI_tuptable->numvals; i++)
		{
			HeapTuple tuple = SPI_tuptable->vals[i];
			bool isnull;
			Datum vector = SPI_getbinval(tuple, SPI_tuptable->tupdesc, 3, &isnull);

			CHECK_FOR_INTERRUPTS();
			if (!isnull)
				visitor(arg, ann_row_id(tuple, SPI_tuptable->tupdesc), vector);
			MemoryContextReset(scratch);
		}
		MemoryContextSwitchTo(caller);
		SPI_freetuptable(SPI_tuptable);
	} while (SPI_processed == FETCH_ROWS);

	SPI_cursor_close(cursor);
	MemoryContextDelete(scratch);
}

static void
draw_row(void *arg, AnnRowId row, Datum vector)
{
	Reservoir *reservoir = arg;
	uint64 capacity = reservoir->capacity;
	uint64 place = reservoir->seen < capacity
					   ? reservoir->seen
					   : pg_prng_uint64_range(&reservoir->random, 0, reservoir->seen);

	if (place < capacity)
	{
		MemoryContext caller = MemoryContextSwitchTo(reservoir->context);
		AnnSample *sample = &reservoir->samples[place];

		if (reservoir->seen >= capacity)
			pfree(DatumGetPointer(sample->vector));
		sample->row = row;
		sample->vector = PointerGetDatum(PG_DETOAST_DATUM_COPY(vector));
		MemoryContextSwitchTo(caller);
	}
	reservoir->seen++;
}

static int
compare_distances(Datum a, Datum b, void *arg)
{
	return float8_cmp_internal(DatumGetFloat8(a), DatumGetFloat8(b));
}

static void
offer_row(void *arg, AnnRowId row, Datum vector)
{
	Neighbourhoods *all = arg;
	Datum plain = PointerGetDatum(PG_DETOAST_DATUM(vector));

	for (int i = 0; i < all->count; i++)
	{
		AnnSample *sample = &all->samples[i];
		binaryheap *nearest = all->nearest[i];
		Datum distance = FunctionCall2(&all->distance, plain, sample->vector);

		if (isnan(DatumGetFloat8(distance)) || ann_same_row(row, sample->row))
			continue;
		sample->has_twin |= datumIsEqual(plain, sample->vector, false, -1);
		if (nearest->bh_size < nearest->bh_space)
			binaryheap_add(nearest, distance);
		else if (DatumGetFloat8(distance) < DatumGetFloat8(binaryheap_first(nearest)))
			binaryheap_replace_first(nearest, distance);
	}
}

List *
ann_draw_samples(const AnnIndexedRows *rows, int wanted, int k)
{
	AnnSample *samples = palloc0(wanted * sizeof(AnnSample));
	Reservoir reservoir = {.context = CurrentMemoryContext, .samples = samples, .capacity = wanted};
	Neighbourhoods all = {.samples = samples, .nearest = palloc(wanted * sizeof(binaryheap *))};
	List *drawn = NIL;

	StaticAssertStmt(FLOAT8PASSBYVAL, "distances are kept as Datums");

	pg_prng_seed(&reservoir.random, SAMPLE_SEED);
	visit_rows(rows, draw_row, &reservoir);

	fmgr_info(get_opcode(rows->distance), &all.distance);
	all.count = (int) Min(reservoir.seen, (uint64) wanted);
	for (int i = 0; i < all.count; i++)
		all.nearest[i] = binaryheap_allocate(k, compare_distances, NULL);
	visit_rows(rows, offer_row, &all);

	for (int i = 0; i < all.count; i++)
	{
		if (binaryheap_empty(all.nearest[i]))
			continue;
		samples[i].neighbours = all.nearest[i]->bh_size;
		samples[i].radius = DatumGetFloat8(binaryheap_first(all.nearest[i]));
		drawn = lappend(drawn, &samples[i]);
	}
	return drawn;
}
