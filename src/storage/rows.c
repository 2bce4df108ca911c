/*
 * rows.c
 *	  The heap rows that each node stands for.
 *
 * A row never moves and a chain never shrinks, so a reader that holds one page
 * at a time meets every row that was there when it started exactly once.  A
 * writer holds the row page while it changes any page of the chain.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/rows.h"

/*
 * Return a row or overflow page, pinned and locked, or InvalidBuffer if it is
 * row page 0 and no list was ever used.
 */
Buffer
ann_rows_lock(AnnStore *store, AnnFamily family, uint32 number, int lock, AnnRowColumns *columns)
{
	Buffer buffer = number == 0 ? ann_page_try_read(store, family, number, lock)
								: ann_page_read(store, family, number, lock);

	if (buffer == InvalidBuffer)
		return InvalidBuffer;
	*columns = ann_row_columns(store, BufferGetPage(buffer));

	/* Pages join a chain in the order of their numbers, so this rules out a cycle. */
	if (family == ANN_FAMILY_OVERFLOW && columns->label->next_overflow != 0 &&
		columns->label->next_overflow <= number)
		ann_corrupted(store->rel, BufferGetBlockNumber(buffer), "An overflow chain runs backward.");
	return buffer;
}

/* The caller may hold the chain's row page. */
static Buffer
lock_in_chain(AnnStore *store, uint32 page, uint32 overflow, int lock, AnnRowColumns *columns)
{
	return overflow == 0 ? ann_rows_lock(store, ANN_FAMILY_ROWS, page, lock, columns)
						 : ann_rows_lock(store, ANN_FAMILY_OVERFLOW, overflow, lock, columns);
}

/* Add the edits that store a row in a slot of the locked page. */
void
ann_rows_put(AnnChange *change, Buffer buffer, uint32 slot, const AnnRow *row)
{
	const AnnStore *store = change->store;
	AnnRowColumns columns = ann_row_columns(store, BufferGetPage(buffer));
	size_t start = 0;

	ann_change_put(change, buffer, &columns.tids[slot], &row->tid, sizeof(ItemPointerData));
	for (int i = 0; i < store->meta.shape.ncolumns; i++)
	{
		size_t width = store->meta.shape.column_width[i];

		ann_change_put(change, buffer, columns.keys + start * store->rows_per_page + slot * width,
					   row->key + start, width);
		start += width;
	}
}

/* List the rows in the own slots of at most ANN_MAX_FETCH nodes, and return their number. */
int
ann_rows_first(AnnStore *store, const AnnNodeId *nodes, int count, ItemPointerData *tids)
{
	uint32 pages[ANN_MAX_FETCH] = {0};
	int ntids = 0;

	for (int i = 0; i < count; i++)
	{
		AnnPlace place = ann_row_place(store, nodes[i]);
		const char *payload = ann_page_guess(store, ANN_FAMILY_ROWS, place.page);

		pages[i] = place.page;
		if (payload)
		{
			AnnRowColumns columns = ann_row_columns(store, (Page) (payload - ANN_PAYLOAD_OFFSET));

			__builtin_prefetch(&columns.tids[place.offset]);
			__builtin_prefetch(&columns.twins[place.offset]);
		}
	}
	ann_pages_fetch(store, ANN_FAMILY_ROWS, pages, count);

	for (int i = 0; i < count; i++)
	{
		Buffer buffer = ann_page_read(store, ANN_FAMILY_ROWS, pages[i], BUFFER_LOCK_SHARE);

		tids[ntids] = ann_row_columns(store, BufferGetPage(buffer))
						  .tids[ann_row_place(store, nodes[i]).offset];
		ntids += ItemPointerIsValid(&tids[ntids]);
		UnlockReleaseBuffer(buffer);
	}
	return ntids;
}

/*
 * Copy the node's rows from one more page, at most ANN_MAX_ROWS_PER_PAGE and
 * perhaps none, and return their number.  Start from a cursor with only its node set.
 */
int
ann_rows_next(AnnStore *store, AnnRowCursor *cursor, ItemPointerData *tids)
{
	AnnPlace place = ann_row_place(store, cursor->node);
	AnnRowColumns columns;
	Buffer buffer;
	int count = 0;

	CHECK_FOR_INTERRUPTS();
	buffer = lock_in_chain(store, place.page, cursor->overflow, BUFFER_LOCK_SHARE, &columns);
	cursor->done = true;
	if (buffer == InvalidBuffer)
		return 0;

	if (cursor->overflow == 0)
	{
		if (ItemPointerIsValid(&columns.tids[place.offset]))
			tids[count++] = columns.tids[place.offset];
	}
	else
	{
		for (uint32 slot = 0; slot < store->rows_per_page; slot++)
			if (columns.twins[slot] == place.offset && ItemPointerIsValid(&columns.tids[slot]))
				tids[count++] = columns.tids[slot];
	}

	/* Counting the twins met cannot end the chain early: some may be newer than the count. */
	if (cursor->overflow != 0 || columns.twins[place.offset] > 0)
	{
		cursor->overflow = columns.label->next_overflow;
		cursor->done = cursor->overflow == 0;
	}
	UnlockReleaseBuffer(buffer);
	return count;
}

void
ann_rows_visit(AnnStore *store, uint32 page, bool copy, AnnRowVisitor visitor, void *arg)
{
	PGAlignedBlock image;
	uint32 overflow = 0;

	do
	{
		AnnRowColumns columns;
		Buffer buffer;

		CHECK_FOR_INTERRUPTS();
		buffer = lock_in_chain(store, page, overflow, BUFFER_LOCK_SHARE, &columns);
		if (buffer == InvalidBuffer)
			return;
		if (copy)
		{
			memcpy(image.data, BufferGetPage(buffer), BLCKSZ);
			UnlockReleaseBuffer(buffer);
			columns = ann_row_columns(store, image.data);
		}
		visitor(arg, &columns, overflow != 0);
		overflow = columns.label->next_overflow;
		if (!copy)
			UnlockReleaseBuffer(buffer);
	} while (overflow != 0);
}

/*
 * Link overflow page "fresh" behind "tail", which may be the row page itself,
 * unless another chain has taken it.  Both are exclusively locked.
 */
static void
extend_chain(AnnStore *store, Buffer head, Buffer tail, uint32 fresh)
{
	Buffer meta = ann_meta_lock(store);

	if (store->meta.counters.overflow_pages + 1 == fresh)
	{
		AnnChange change;

		ann_change_begin(&change, store);
		ann_change_put(&change, head, &ann_page_label(BufferGetPage(head))->fill_overflow, &fresh,
					   sizeof(fresh));
		ann_change_put(&change, tail, &ann_page_label(BufferGetPage(tail))->next_overflow, &fresh,
					   sizeof(fresh));
		ann_change_put(&change, meta, &ann_meta_counters(meta)->overflow_pages, &fresh,
					   sizeof(fresh));
		ann_change_commit(&change);
	}
	UnlockReleaseBuffer(meta);
}

typedef enum AddStep
{
	ADD_DONE,
	ADD_AGAIN,
	ADD_NEEDS_PAGE
} AddStep;

/*
 * Take one step toward storing a twin: try the page that the row page, which is
 * exclusively locked, points to, or else move that pointer on.  "fresh" is an
 * overflow page that exists and was unused a moment ago, or 0.
 */
static AddStep
add_twin_step(AnnStore *store, Buffer head, uint32 owner, const AnnRow *row, uint32 fresh)
{
	AnnRowColumns own = ann_row_columns(store, BufferGetPage(head));
	AnnRowColumns columns = own;
	uint32 fill = own.label->fill_overflow;
	uint32 slot = store->rows_per_page;
	Buffer buffer = head;
	AddStep step = ADD_AGAIN;

	if (fill != 0)
	{
		buffer = ann_rows_lock(store, ANN_FAMILY_OVERFLOW, fill, BUFFER_LOCK_EXCLUSIVE, &columns);
		for (slot = 0; slot < store->rows_per_page; slot++)
			if (!ItemPointerIsValid(&columns.tids[slot]))
				break;
	}

	if (slot < store->rows_per_page)
	{
		uint32 twins = own.twins[owner] + 1;
		AnnChange change;

		ann_change_begin(&change, store);
		ann_change_put(&change, head, &own.twins[owner], &twins, sizeof(twins));
		ann_change_put(&change, buffer, &columns.twins[slot], &owner, sizeof(owner));
		ann_rows_put(&change, buffer, slot, row);
		ann_change_commit(&change);
		step = ADD_DONE;
	}
	else if (columns.label->next_overflow != 0)
		ann_change_one(store, head, &own.label->fill_overflow, &columns.label->next_overflow,
					   sizeof(uint32));
	else if (fresh != 0)
		extend_chain(store, head, buffer, fresh);
	else
		step = ADD_NEEDS_PAGE;

	if (buffer != head)
		UnlockReleaseBuffer(buffer);
	return step;
}

/*
 * Add a row to a list, or to a node.  Returns false if the node is not live or
 * stands for a vector with another hash.  That is checked under the lock that
 * VACUUM retires nodes under, so a row never joins a node that is going away.
 */
bool
ann_rows_add(AnnStore *store, AnnNodeId node, uint64 hash, const AnnRow *row)
{
	AnnPlace place = ann_row_place(store, node);
	AddStep step = ADD_AGAIN;

	if (ann_node_is_list(node))
		ann_page_ensure(store, ANN_FAMILY_ROWS, 0);

	while (step != ADD_DONE)
	{
		AnnRowColumns columns;
		Buffer head;
		uint32 fresh = 0;

		CHECK_FOR_INTERRUPTS();

		/* The file is never extended under a buffer lock. */
		if (step == ADD_NEEDS_PAGE)
		{
			ann_store_refresh(store);
			fresh = store->meta.counters.overflow_pages + 1;
			ann_page_ensure(store, ANN_FAMILY_OVERFLOW, fresh);
		}

		head = ann_page_read(store, ANN_FAMILY_ROWS, place.page, BUFFER_LOCK_EXCLUSIVE);
		columns = ann_row_columns(store, BufferGetPage(head));
		if (!ann_node_is_list(node) &&
			(columns.states[place.offset] != ANN_NODE_LIVE || columns.hashes[place.offset] != hash))
		{
			UnlockReleaseBuffer(head);
			return false;
		}

		if (ItemPointerIsValid(&columns.tids[place.offset]))
			step = add_twin_step(store, head, place.offset, row, fresh);
		else
		{
			AnnChange change;

			ann_change_begin(&change, store);
			ann_rows_put(&change, head, place.offset, row);
			ann_change_commit(&change);
			step = ADD_DONE;
		}
		UnlockReleaseBuffer(head);
	}
	return true;
}

/* Clear the given slots of one page of a chain, and keep the owners' counts right. */
static void
clear_slots(AnnStore *store, uint32 page, uint32 overflow, const uint16 *slots, int count)
{
	ItemPointerData tids[ANN_MAX_ROWS_PER_PAGE];
	uint32 twins[ANN_MAX_ROWS_PER_PAGE];
	Buffer head = ann_page_read(store, ANN_FAMILY_ROWS, page, BUFFER_LOCK_EXCLUSIVE);
	AnnRowColumns own = ann_row_columns(store, BufferGetPage(head));
	AnnRowColumns columns = own;
	Buffer buffer = head;
	AnnChange change;

	ann_change_begin(&change, store);
	if (overflow != 0)
	{
		buffer = lock_in_chain(store, page, overflow, BUFFER_LOCK_EXCLUSIVE, &columns);
		memcpy(twins, own.twins, store->rows_per_page * sizeof(uint32));
		for (int i = 0; i < count; i++)
		{
			uint32 owner = columns.twins[slots[i]];

			if (owner >= store->rows_per_page || twins[owner] == 0)
				ann_corrupted(store->rel, BufferGetBlockNumber(buffer),
							  "A row belongs to no node that counts it.");
			twins[owner]--;
		}
		ann_change_put(&change, head, own.twins, twins, store->rows_per_page * sizeof(uint32));
		if (overflow < own.label->fill_overflow)
			ann_change_put(&change, head, &own.label->fill_overflow, &overflow, sizeof(overflow));
	}

	memcpy(tids, columns.tids, store->rows_per_page * sizeof(ItemPointerData));
	for (int i = 0; i < count; i++)
		memset(&tids[slots[i]], 0, sizeof(ItemPointerData));
	ann_change_put(&change, buffer, &columns.tids[slots[0]], &tids[slots[0]],
				   (slots[count - 1] - slots[0] + 1) * sizeof(ItemPointerData));
	ann_change_commit(&change);

	if (buffer != head)
		UnlockReleaseBuffer(buffer);
	UnlockReleaseBuffer(head);
}

/*
 * Report every row of a row page and its chain, and remove the dead ones.  The
 * callback runs with no lock held.  A dead row is still in its slot afterwards,
 * because only VACUUM, one at a time, clears slots.
 */
void
ann_rows_delete(AnnStore *store, uint32 page, IndexBulkDeleteCallback is_dead, void *arg,
				IndexBulkDeleteResult *stats)
{
	uint32 overflow = 0;

	do
	{
		ItemPointerData tids[ANN_MAX_ROWS_PER_PAGE];
		uint16 dead[ANN_MAX_ROWS_PER_PAGE];
		int ndead = 0;
		AnnRowColumns columns;
		Buffer buffer;
		uint32 next;

		CHECK_FOR_INTERRUPTS();
		buffer = lock_in_chain(store, page, overflow, BUFFER_LOCK_SHARE, &columns);
		if (buffer == InvalidBuffer)
			return;
		memcpy(tids, columns.tids, store->rows_per_page * sizeof(ItemPointerData));
		next = columns.label->next_overflow;
		UnlockReleaseBuffer(buffer);

		for (uint32 slot = 0; slot < store->rows_per_page; slot++)
		{
			if (!ItemPointerIsValid(&tids[slot]))
				continue;
			if (is_dead(&tids[slot], arg))
				dead[ndead++] = slot;
			else
				stats->num_index_tuples++;
		}
		if (ndead > 0)
			clear_slots(store, page, overflow, dead, ndead);
		stats->tuples_removed += ndead;
		overflow = next;
	} while (overflow != 0);
}
