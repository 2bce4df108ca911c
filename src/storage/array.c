/*
 * array.c
 *	  Records of a fixed size, which may run on over several pages.
 *
 * Such a record is not read or written atomically.  Its owner makes sure that
 * nobody relies on it until it is whole.
 */
#include "postgres.h"

#include "storage/change.h"
#include "storage/store.h"

void
ann_array_ensure(AnnStore *store, AnnFamily family, const AnnArray *array, uint32 record)
{
	uint32 end = ann_array_pages(array, record + 1);

	for (uint32 page = ann_array_place(array, record).page; page < end; page++)
		ann_page_ensure(store, family, page);
}

/* Copy the record into "into", or from "from". */
static void
transfer(AnnStore *store, AnnFamily family, const AnnArray *array, uint32 record, char *into,
		 const char *from)
{
	AnnPlace place = ann_array_place(array, record);
	uint32 done = 0;

	while (done < array->record_size)
	{
		uint32 size = Min(array->record_size - done, ANN_PAYLOAD_SIZE - place.offset);
		Buffer buffer = ann_page_read(store, family, place.page,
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
ann_array_read(AnnStore *store, AnnFamily family, const AnnArray *array, uint32 record, void *data)
{
	transfer(store, family, array, record, data, NULL);
}

void
ann_array_write(AnnStore *store, AnnFamily family, const AnnArray *array, uint32 record,
				const void *data)
{
	transfer(store, family, array, record, NULL, data);
}
