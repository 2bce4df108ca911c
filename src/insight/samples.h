/*
 * samples.h
 *	  Rows drawn as queries, and how far their true neighbours are.
 */
#ifndef ANN_SAMPLES_H
#define ANN_SAMPLES_H

#include "index/candidates.h"
#include "utils/rel.h"

typedef struct AnnRowId
{
	Oid table; /* the partition */
	ItemPointerData tid;
} AnnRowId;

typedef struct AnnSample
{
	AnnRowId row;
	Datum vector;
	bool has_twin;   /* another row has the same vector */
	AnnLeftOut node; /* for the caller to fill in */
	int neighbours;  /* k, or fewer in a small table */
	double radius;   /* the distance of the last of them */
} AnnSample;

/* The rows that an index covers, in SQL. */
typedef struct AnnIndexedRows
{
	const char *vector;
	const char *source; /* FROM and WHERE */
	Oid type;
	Oid distance; /* the operator */
} AnnIndexedRows;

/* Queries here start with these two columns. */
#define ANN_ROW_ID_SQL "SELECT tableoid, ctid"

extern AnnRowId ann_row_id(HeapTuple tuple, TupleDesc columns);

static inline bool
ann_same_row(AnnRowId a, AnnRowId b)
{
	return a.table == b.table && ItemPointerEquals(&a.tid, &b.tid);
}

extern AnnIndexedRows ann_indexed_rows(Relation index);

/* Needs an SPI connection.  Returns a list of AnnSample, each of which has a neighbour. */
extern List *ann_draw_samples(const AnnIndexedRows *rows, int wanted, int k);

#endif /* ANN_SAMPLES_H */
