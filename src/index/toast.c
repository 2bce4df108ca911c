/*
 * toast.c
 *	  Reading many out-of-line vectors from one table.
 *
 * detoast_attr() opens the TOAST table and its index and sets up a scan for every
 * value, which costs more than the reading does.  This keeps them open, and can
 * look several values up before it reads any.  Their TIDs stay good meanwhile,
 * since our snapshot sees the rows that own them.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/heaptoast.h"
#include "access/relscan.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "compat.h"
#include "index/toast.h"
#include "utils/fmgroids.h"

/* The columns of a TOAST table. */
#define CHUNK_ID 1
#define CHUNK_SEQ 2
#define CHUNK_DATA 3

typedef struct StoredValue
{
	Oid id;
	Size size;
	int chunks;
} StoredValue;

void
ann_toast_begin(AnnToastReader *reader, Relation heap)
{
	*reader = (AnnToastReader){.heap = heap, .context = CurrentMemoryContext};
}

/* Returns false unless the value is out of line, and stored in the plain way. */
static bool
describe(const AnnToastReader *reader, Datum datum, StoredValue *stored)
{
	struct varlena *value = (struct varlena *) DatumGetPointer(datum);
	struct varatt_external pointer;

	if (!VARATT_IS_EXTERNAL_ONDISK(value))
		return false;
	VARATT_EXTERNAL_GET_POINTER(pointer, value);
	stored->id = pointer.va_valueid;
	stored->size = VARATT_EXTERNAL_GET_EXTSIZE(pointer);
	stored->chunks = (int) ((stored->size + TOAST_MAX_CHUNK_SIZE - 1) / TOAST_MAX_CHUNK_SIZE);

	return !VARATT_EXTERNAL_IS_COMPRESSED(pointer) && stored->chunks <= ANN_MAX_FETCH &&
		   pointer.va_toastrelid == reader->heap->rd_rel->reltoastrelid &&
		   reader->heap->rd_tableam == GetHeapamTableAmRoutine();
}

static void
open_toast(AnnToastReader *reader)
{
	Oid toast = reader->heap->rd_rel->reltoastrelid;

	reader->toast = table_open(toast, AccessShareLock);
	reader->index = index_open(toast_get_valid_index(toast, AccessShareLock), AccessShareLock);
	reader->slot = table_slot_create(reader->toast, NULL);
	reader->scan =
		ann_index_beginscan(reader->toast, reader->index, ann_toast_snapshot(&reader->snapshot), 1);
	ScanKeyInit(&reader->key, CHUNK_ID, BTEqualStrategyNumber, F_OIDEQ, 0);
}

/* Add the value's chunks to those that are known.  There must be room. */
static void
look_up(AnnToastReader *reader, const StoredValue *stored)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	int end = reader->nchunks + stored->chunks;
	ItemPointer tid;

	if (reader->scan == NULL)
		open_toast(reader);
	reader->key.sk_argument = ObjectIdGetDatum(stored->id);
	index_rescan(reader->scan, &reader->key, 1, NULL, 0);

	/* A scan that had not ended would keep its leaf pinned, and VACUUM would wait for that. */
	while ((tid = index_getnext_tid(reader->scan, ForwardScanDirection)) != NULL)
	{
		if (reader->nchunks == end)
			continue;
		reader->values[reader->nchunks] = stored->id;
		reader->chunks[reader->nchunks++] = *tid;
	}
	MemoryContextSwitchTo(caller);
}

void
ann_toast_forget(AnnToastReader *reader)
{
	reader->nchunks = 0;
}

/* Returns false if the value is not ours to read, or enough are expected already. */
bool
ann_toast_expect(AnnToastReader *reader, Datum datum)
{
	StoredValue stored;

	if (!describe(reader, datum, &stored) || reader->nchunks + stored.chunks > ANN_MAX_FETCH)
		return false;
	look_up(reader, &stored);
	return true;
}

void
ann_toast_prefetch(AnnToastReader *reader)
{
	if (reader->nchunks > 0)
		ann_fetch_tuples(reader->toast, reader->chunks, reader->nchunks, true);
}

/* The position of the value's first chunk among those that are known. */
static int
locate(AnnToastReader *reader, const StoredValue *stored)
{
	int first;

	for (first = 0; first < reader->nchunks; first++)
		if (reader->values[first] == stored->id)
			return first;

	if (first + stored->chunks > ANN_MAX_FETCH)
		first = reader->nchunks = 0;
	look_up(reader, stored);
	return first;
}

/* Returns NULL if the tuple is not the chunk that it should be. */
static struct varlena *
read_chunk(AnnToastReader *reader, ItemPointerData tid, Oid id, int32 sequence)
{
	TupleTableSlot *slot = reader->slot;
	bool call_again = false;
	struct varlena *chunk;

	if (!table_index_fetch_tuple(reader->scan->xs_heapfetch, &tid, reader->scan->xs_snapshot, slot,
								 &call_again, NULL))
		return NULL;
	slot_getallattrs(slot);
	if (slot->tts_isnull[CHUNK_DATA - 1] ||
		DatumGetObjectId(slot->tts_values[CHUNK_ID - 1]) != id ||
		DatumGetInt32(slot->tts_values[CHUNK_SEQ - 1]) != sequence)
		return NULL;
	chunk = (struct varlena *) DatumGetPointer(slot->tts_values[CHUNK_DATA - 1]);
	return VARATT_IS_EXTERNAL(chunk) || VARATT_IS_COMPRESSED(chunk) ? NULL : chunk;
}

/*
 * If the value is out of line and not compressed, return it inline; that lasts
 * until the next call.  Anything else, damage too, is left to detoast_attr().
 */
Datum
ann_toast_fetch(AnnToastReader *reader, Datum datum)
{
	StoredValue stored;
	Size done = 0;
	int first;

	if (!describe(reader, datum, &stored))
		return datum;
	if (reader->value_size < VARHDRSZ + stored.size)
	{
		reader->value_size = 2 * (VARHDRSZ + stored.size);
		reader->value = MemoryContextAlloc(reader->context, reader->value_size);
	}
	SET_VARSIZE(reader->value, VARHDRSZ + stored.size);

	first = locate(reader, &stored);
	for (int i = 0; i < stored.chunks && first + i < reader->nchunks; i++)
	{
		struct varlena *chunk = read_chunk(reader, reader->chunks[first + i], stored.id, i);

		if (chunk == NULL || VARSIZE_ANY_EXHDR(chunk) > stored.size - done)
			break;
		memcpy(VARDATA(reader->value) + done, VARDATA_ANY(chunk), VARSIZE_ANY_EXHDR(chunk));
		done += VARSIZE_ANY_EXHDR(chunk);
	}
	return done == stored.size ? PointerGetDatum(reader->value) : datum;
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
