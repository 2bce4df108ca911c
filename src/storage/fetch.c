/*
 * fetch.c
 *	  Asking for several blocks of any relation at once, ahead of reading them.
 *
 * Waits overlap that would otherwise come one after another, whether for the disk
 * or for main memory.  No pin is kept, so nothing depends on any of this.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "compat.h"
#include "storage/buf_internals.h"
#include "storage/fetch.h"

/* Of a tuple: enough for the CPU to follow on by itself, or enough for its short columns. */
#define WHOLE_TUPLE_BYTES 2048
#define TUPLE_START_BYTES 128

/* Bring blocks that PrefetchBuffer() has not found in shared buffers toward them. */
void
ann_fetch_blocks(Relation rel, const BlockNumber *blocks, int count)
{
	if (count > 1 && !RelationUsesLocalBuffers(rel))
		ann_read_together(rel, blocks, count);
}

/*
 * The page is neither pinned nor locked, so its line pointer may be anything.
 * That only makes the prefetch useless.
 */
static void
prefetch_tuple(Page page, OffsetNumber offset, bool whole)
{
	ItemIdData item = *(volatile ItemIdData *) PageGetItemId(page, offset);

	if (ItemIdIsNormal(&item) && ItemIdHasStorage(&item))
		ann_prefetch(page + ItemIdGetOffset(&item),
					 Min(ItemIdGetLength(&item), whole ? WHOLE_TUPLE_BYTES : TUPLE_START_BYTES));
}

/* Bring a table's tuples into shared buffers, or if they are there, into the CPU's cache. */
void
ann_fetch_tuples(Relation table, const ItemPointerData *tids, int count, bool whole)
{
	Page pages[ANN_MAX_FETCH];
	BlockNumber missing[ANN_MAX_FETCH];
	int nmissing = 0;
	BlockNumber block = InvalidBlockNumber;
	Buffer buffer = InvalidBuffer;

	Assert(count <= ANN_MAX_FETCH);

	/* To other table access methods, a TID need not name a block. */
	if (table->rd_tableam != GetHeapamTableAmRoutine() || RelationUsesLocalBuffers(table))
		return;

	for (int i = 0; i < count; i++)
	{
		OffsetNumber offset = ItemPointerGetOffsetNumberNoCheck(&tids[i]);

		if (ItemPointerGetBlockNumberNoCheck(&tids[i]) != block)
		{
			block = ItemPointerGetBlockNumberNoCheck(&tids[i]);
			buffer = InvalidBuffer;
			if (BlockNumberIsValid(block))
				buffer = PrefetchBuffer(table, MAIN_FORKNUM, block).recent_buffer;
			if (BlockNumberIsValid(block) && buffer == InvalidBuffer)
				missing[nmissing++] = block;
		}

		pages[i] = NULL;
		if (buffer != InvalidBuffer && OffsetNumberIsValid(offset) &&
			offset <= MaxHeapTuplesPerPage)
		{
			pages[i] = BufferGetPage(buffer);
			__builtin_prefetch(GetBufferDescriptor(buffer - 1), 1);
			__builtin_prefetch(pages[i]);
			__builtin_prefetch(PageGetItemId(pages[i], offset));
		}
	}

	for (int i = 0; i < count; i++)
		if (pages[i] != NULL)
			prefetch_tuple(pages[i], ItemPointerGetOffsetNumberNoCheck(&tids[i]), whole);
	ann_fetch_blocks(table, missing, nmissing);
}
