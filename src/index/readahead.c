/*
 * readahead.c
 *	  Fetching the rows of the next candidates together.
 *
 * A row is a chain of waits: its TID, its heap page, the TOAST index, its chunks.
 * Taking several rows through each step in turn overlaps them.
 */
#include "postgres.h"

#include <math.h>

#include "index/readahead.h"

/* Few enough that their vectors are still in the CPU's cache when they are wanted. */
#define MAX_ROWS 24

static void
read_vectors_ahead(AnnHeapReader *reader, const ItemPointerData *tids, int count)
{
	ann_toast_forget(&reader->toast);
	for (int i = 0; i < count; i++)
	{
		Datum datum;
		bool isnull;

		if (!ann_heap_fetch(reader, tids[i]))
			continue;
		datum = slot_getattr(reader->slot, reader->column, &isnull);
		if (!isnull && !ann_toast_expect(&reader->toast, datum))
			break;
	}
	ann_toast_prefetch(&reader->toast);
}

/*
 * Prepare for the candidates that it should take to find so many more rows, if
 * "row_share" of them give one.  Returns for how many.  Uses the reader's slot.
 */
int
ann_read_ahead(AnnHeapReader *reader, AnnCandidates *candidates, double rows, double row_share)
{
	AnnNodeId nodes[MAX_ROWS];
	ItemPointerData tids[MAX_ROWS];
	int count = ann_candidates_peek(candidates, nodes, (int) Min(ceil(rows / row_share), MAX_ROWS));
	bool wants_vectors = row_share > 0.5; /* that of a row that fails its tests is never read */
	int ntids;

	if (count <= 1)
		return 1;

	ntids = ann_rows_first(candidates->store, nodes, count, tids);
	ann_fetch_tuples(reader->heap, tids, ntids, wants_vectors);
	if (reader->column != 0 && wants_vectors)
		read_vectors_ahead(reader, tids, ntids);
	return count;
}
