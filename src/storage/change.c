/*
 * change.c
 *	  An atomic, WAL-logged change to at most four pages.
 *
 * The change is logged as a generic WAL record, but not through GenericXLogFinish().
 * That finds what changed by copying each page twice and comparing it byte by byte,
 * which would be a third of an insert, and we know what changed.  What generic_redo()
 * replays for a page is a series of fragments, each an offset, a length and that many
 * bytes.  A major version cannot change that, and the standby tests check it with
 * wal_consistency_checking.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/change.h"

#define FRAGMENT_HEADER_SIZE (2 * sizeof(OffsetNumber))

/* No change edits more bytes than a page has. */
#define MAX_FRAGMENTS_SIZE (BLCKSZ + ANN_MAX_EDITS * FRAGMENT_HEADER_SIZE)

void
ann_change_begin(AnnChange *change, AnnStore *store)
{
	change->store = store;
	change->npages = 0;
	change->nedits = 0;
	change->size = 0;
}

void
ann_change_put(AnnChange *change, Buffer buffer, const void *target, const void *source,
			   size_t size)
{
	ptrdiff_t offset = (const char *) target - (const char *) BufferGetPage(buffer);
	int page = 0;

	while (page < change->npages && change->pages[page] != buffer)
		page++;
	change->size += size;

	Assert(offset >= (ptrdiff_t) SizeOfPageHeaderData && offset + size <= BLCKSZ);
	if (page == MAX_GENERIC_XLOG_PAGES || change->nedits == ANN_MAX_EDITS || change->size > BLCKSZ)
		elog(ERROR, "change to index \"%s\" is too large",
			 RelationGetRelationName(change->store->rel));

	change->pages[page] = buffer;
	change->npages = Max(change->npages, page + 1);
	change->edits[change->nedits++] = (AnnEdit){buffer, offset, size, source};
}

/* Write the fragments for one page's edits, and return where they end. */
static char *
write_fragments(const AnnChange *change, Buffer buffer, char *out)
{
	for (const AnnEdit *edit = change->edits; edit < change->edits + change->nedits; edit++)
	{
		OffsetNumber header[2] = {edit->offset, edit->size};

		if (edit->buffer != buffer)
			continue;
		memcpy(out, header, FRAGMENT_HEADER_SIZE);
		memcpy(out + FRAGMENT_HEADER_SIZE, BufferGetPage(buffer) + edit->offset, edit->size);
		out += FRAGMENT_HEADER_SIZE + edit->size;
	}
	return out;
}

static void
log_change(const AnnChange *change)
{
	char fragments[MAX_FRAGMENTS_SIZE];
	char *start = fragments;
	XLogRecPtr lsn;

	XLogBeginInsert();
	for (int i = 0; i < change->npages; i++)
	{
		char *end = write_fragments(change, change->pages[i], start);

		XLogRegisterBuffer(i, change->pages[i], REGBUF_STANDARD);
		XLogRegisterBufData(i, start, (int) (end - start));
		start = end;
	}
	lsn = XLogInsert(RM_GENERIC_ID, 0);
	for (int i = 0; i < change->npages; i++)
		PageSetLSN(BufferGetPage(change->pages[i]), lsn);
}

void
ann_change_commit(AnnChange *change)
{
	START_CRIT_SECTION();
	for (const AnnEdit *edit = change->edits; edit < change->edits + change->nedits; edit++)
		memcpy(BufferGetPage(edit->buffer) + edit->offset, edit->source, edit->size);
	for (int i = 0; i < change->npages; i++)
		MarkBufferDirty(change->pages[i]);
	if (change->store->logged)
		log_change(change);
	END_CRIT_SECTION();
}

void
ann_change_one(AnnStore *store, Buffer buffer, const void *target, const void *source, size_t size)
{
	AnnChange change;

	ann_change_begin(&change, store);
	ann_change_put(&change, buffer, target, source, size);
	ann_change_commit(&change);
}
