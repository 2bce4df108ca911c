/*
 * array.c
 *	  Records of a fixed size, which may run on over several pages.
 *
 * Such a record is not read or written atomically.  Its owner makes sure that
 * nobody relies on it until it is whole.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/change.h"
#include "storage/store.h"

/* About what the CPU can have on its way from memory at once. */
#define PREFETCH_BYTES 4096

/* The block on which the record starts, for error messages. */
BlockNumber
ann_array_block(AnnStore *store, const AnnArray *array, uint32 record)
{
	return ann_directory_find(store, array->family, ann_array_place(array, record).page);
}

void
ann_array_ensure(AnnStore *store, const AnnArray *array, uint32 record)
{
	uint32 end = ann_array_pages(array, record + 1);

	for (uint32 page = ann_array_place(array, record).page; page < end; page++)
		ann_page_ensure(store, array->family, page);
}

/* Copy the record into "into", or from "from". */
static void
transfer(AnnStore *store, const AnnArray *array, uint32 record, char *into, const char *from)
{
	AnnPlace place = ann_array_place(array, record);
	uint32 done = 0;

	while (done < array->record_size)
	{
		uint32 size = Min(array->record_size - done, ANN_PAYLOAD_SIZE - place.offset);
		Buffer buffer = ann_page_read(store, array->family, place.page,
									  into ? BUFFER_LOCK_SHARE : BUFFER_LOCK_EXCLUSIVE);
		const char *piece = ann_page_payload(BufferGetPage(buffer)) + place.offset;

		if (into)
			memcpy(into + done, piece, size);
		else
			ann_change_one(store, buffer, piece, from + done, size);
		UnlockReleaseBuffer(buffer);

		done += size;
		place = (AnnPlace){place.page + 1, 0};
	}
}

void
ann_array_read(AnnStore *store, const AnnArray *array, uint32 record, void *data)
{
	transfer(store, array, record, data, NULL);
}

void
ann_array_write(AnnStore *store, const AnnArray *array, uint32 record, const void *data)
{
	transfer(store, array, record, NULL, data);
}

void
ann_array_prefetch(AnnStore *store, const AnnArray *array, uint32 record)
{
	AnnPlace place = ann_array_place(array, record);
	const char *payload = ann_page_guess(store, array->family, place.page);

	if (payload)
		ann_prefetch(payload + place.offset, Min(array->record_size, PREFETCH_BYTES));
}

/* Have the pages of at most ANN_MAX_FETCH records read together, unless they are cached. */
void
ann_array_fetch(AnnStore *store, const AnnArray *array, const uint32 *records, int count)
{
	uint32 pages[ANN_MAX_FETCH] = {0};
	int npages = 0;

	for (int i = 0; i < count; i++)
	{
		uint32 end = ann_array_pages(array, records[i] + 1);

		for (uint32 page = ann_array_place(array, records[i]).page;
			 page < end && npages < ANN_MAX_FETCH; page++)
			pages[npages++] = page;
	}
	ann_pages_fetch(store, array->family, pages, npages);
}

/*
 * Memory latency is what a record costs, so records are prefetched a few ahead, at
 * the addresses that the hints suggest.  Only one page is pinned at a time, and it
 * is kept while the next record is on it too.
 */
static void
gather_batch(AnnStore *store, const AnnArray *array, const uint32 *records, int count, char *data)
{
	size_t size = array->record_size;
	int lead = (int) (PREFETCH_BYTES / size) + 1;
	AnnPlace places[ANN_MAX_FETCH];
	const char *guesses[ANN_MAX_FETCH];
	Buffer buffer = InvalidBuffer;
	bool fetched = count == 1;
	int prefetched = 0;

	for (int i = 0; i < count; i++)
	{
		places[i] = ann_array_place(array, records[i]);
		guesses[i] = ann_page_guess(store, array->family, places[i].page);
		if (guesses[i])
			__builtin_prefetch(guesses[i] + places[i].offset);
	}

	for (int i = 0; i < count; i++)
	{
		bool runs_on = places[i].offset + size > ANN_PAYLOAD_SIZE;

		for (; prefetched < count && prefetched <= i + lead; prefetched++)
			if (guesses[prefetched])
				ann_prefetch(guesses[prefetched] + places[prefetched].offset,
							 Min(size, PREFETCH_BYTES));

		if (buffer != InvalidBuffer && (runs_on || places[i].page != places[i - 1].page))
		{
			ReleaseBuffer(buffer);
			buffer = InvalidBuffer;
		}
		if (buffer == InvalidBuffer && !runs_on)
			buffer = ann_page_pin_if_cached(store, array->family, places[i].page);

		if (likely(buffer != InvalidBuffer))
			memcpy(data + i * size, ann_page_payload(BufferGetPage(buffer)) + places[i].offset,
				   size);
		else
		{
			/* Where one page is missing, others will be. */
			if (!fetched && !ann_page_seems_cached(store, array->family, places[i].page))
			{
				ann_array_fetch(store, array, records + i, count - i);
				fetched = true;
			}
			ann_array_read(store, array, records[i], data + i * size);
		}
	}
	if (buffer != InvalidBuffer)
		ReleaseBuffer(buffer);
}

/*
 * Copy records side by side into "data", mostly under a pin alone.  As with a heap
 * tuple, that is enough for bytes that nobody is changing: records never move, and
 * neither a change nor its replay disturbs the rest of the page.  A record that is
 * being written may come out as any mixture of its old and new bytes.
 */
void
ann_array_gather(AnnStore *store, const AnnArray *array, const uint32 *records, int count,
				 void *data)
{
	for (int first = 0; first < count; first += ANN_MAX_FETCH)
	{
		CHECK_FOR_INTERRUPTS();
		gather_batch(store, array, records + first, Min(ANN_MAX_FETCH, count - first),
					 (char *) data + (size_t) first * array->record_size);
	}
}
