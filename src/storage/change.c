/*
 * change.c
 *	  An atomic, WAL-logged change to at most four pages.
 */
#include "postgres.h"

#include "storage/change.h"

void
ann_change_begin(AnnChange *change, AnnStore *store)
{
	change->store = store;
	change->nedits = 0;
}

void
ann_change_put(AnnChange *change, Buffer buffer, const void *target, const void *source,
			   size_t size)
{
	ptrdiff_t offset = (const char *) target - (const char *) BufferGetPage(buffer);

	Assert(change->nedits < ANN_MAX_EDITS);
	Assert(offset >= (ptrdiff_t) SizeOfPageHeaderData && offset + size <= BLCKSZ);

	change->edits[change->nedits++] = (AnnEdit){buffer, offset, size, source};
}

void
ann_change_commit(AnnChange *change)
{
	GenericXLogState *state = change->store->logged ? GenericXLogStart(change->store->rel) : NULL;

	for (const AnnEdit *edit = change->edits; edit < change->edits + change->nedits; edit++)
	{
		Page page =
			state ? GenericXLogRegisterBuffer(state, edit->buffer, 0) : BufferGetPage(edit->buffer);

		memcpy(page + edit->offset, edit->source, edit->size);
		if (!state)
			MarkBufferDirty(edit->buffer);
	}
	if (state)
		GenericXLogFinish(state);
}

void
ann_change_one(AnnStore *store, Buffer buffer, const void *target, const void *source, size_t size)
{
	AnnChange change;

	ann_change_begin(&change, store);
	ann_change_put(&change, buffer, target, source, size);
	ann_change_commit(&change);
}
