/*
 * toast.c
 *	  Reading many out-of-line vectors from one table.
 *
 * detoast_attr() opens the TOAST table and its index and sets up a scan for every
 * value, which costs more than the reading does.  This keeps them open.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/toast_internals.h"
#include "compat.h"
#include "index/toast.h"
#include "utils/fmgroids.h"

/* The columns of a TOAST table. */
#define CHUNK_ID 1
#define CHUNK_SEQ 2
#define CHUNK_DATA 3

void
ann_toast_begin(AnnToastReader *reader, Relation heap)
{
	*reader = (AnnToastReader){.heap = heap, .context = CurrentMemoryContext};
}

static void
open_toast(AnnToastReader *reader)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	Oid toast = reader->heap->rd_rel->reltoastrelid;

	reader->toast = table_open(toast, AccessShareLock);
	reader->index = index_open(toast_get_valid_index(toast, AccessShareLock), AccessShareLock);
	reader->slot = table_slot_create(reader->toast, NULL);
	reader->scan =
		ann_index_beginscan(reader->toast, reader->index, ann_toast_snapshot(&reader->snapshot), 1);
	ScanKeyInit(&reader->key, CHUNK_ID, BTEqualStrategyNumber, F_OIDEQ, 0);
	MemoryContextSwitchTo(caller);
}

/* Returns false if the chunks are not as they should be. */
static bool
read_chunks(AnnToastReader *reader, Oid id, Size size)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	Size done = 0;

	if (reader->value_size < VARHDRSZ + size)
	{
		reader->value_size = VARHDRSZ + size;
		reader->value = palloc(reader->value_size);
	}
	SET_VARSIZE(reader->value, VARHDRSZ + size);

	reader->key.sk_argument = ObjectIdGetDatum(id);
	index_rescan(reader->scan, &reader->key, 1, NULL, 0);
	for (int32 sequence = 0;
		 done < size && index_getnext_slot(reader->scan, ForwardScanDirection, reader->slot);
		 sequence++)
	{
		TupleTableSlot *slot = reader->slot;
		struct varlena *chunk;

		slot_getallattrs(slot);
		if (slot->tts_isnull[CHUNK_DATA - 1] ||
			DatumGetInt32(slot->tts_values[CHUNK_SEQ - 1]) != sequence)
			break;
		chunk = (struct varlena *) DatumGetPointer(slot->tts_values[CHUNK_DATA - 1]);
		if (VARATT_IS_EXTERNAL(chunk) || VARATT_IS_COMPRESSED(chunk) ||
			VARSIZE_ANY_EXHDR(chunk) > size - done)
			break;
		memcpy(VARDATA(reader->value) + done, VARDATA_ANY(chunk), VARSIZE_ANY_EXHDR(chunk));
		done += VARSIZE_ANY_EXHDR(chunk);
	}
	MemoryContextSwitchTo(caller);
	return done == size;
}

/*
 * If the value is out of line and not compressed, return it inline; that lasts
 * until the next call.  Anything else, damage too, is left to detoast_attr().
 */
Datum
ann_toast_fetch(AnnToastReader *reader, Datum datum)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(datum);
	struct varatt_external pointer;

	if (!VARATT_IS_EXTERNAL_ONDISK(value))
		return datum;
	VARATT_EXTERNAL_GET_POINTER(pointer, value);
	if (VARATT_EXTERNAL_IS_COMPRESSED(pointer) ||
		pointer.va_toastrelid != reader->heap->rd_rel->reltoastrelid ||
		reader->heap->rd_tableam != GetHeapamTableAmRoutine())
		return datum;

	if (reader->scan == NULL)
		open_toast(reader);
	if (!read_chunks(reader, pointer.va_valueid, VARATT_EXTERNAL_GET_EXTSIZE(pointer)))
		return datum;
	return PointerGetDatum(reader->value);
}

void
ann_toast_end(AnnToastReader *reader)
{
	if (reader->scan == NULL)
		return;
	ExecDropSingleTupleTableSlot(reader->slot);
	index_endscan(reader->scan);
	index_close(reader->index, AccessShareLock);
	table_close(reader->toast, AccessShareLock);
}
