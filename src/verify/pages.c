/*
 * pages.c
 *	  Checking that the metapage and the directory lead to the pages that they promise.
 *
 * A block that neither names is legal: a crash can leak one.
 */
#include "postgres.h"

#include "filter/keys.h"
#include "index/tuple.h"
#include "miscadmin.h"
#include "verify/verify.h"

/* The metapage has its checksum, but could be another index's. */
static void
check_shape(AnnStore *store)
{
	const AnnShape *stored = &store->meta.shape;
	AnnDistance distance = ann_index_distance(store->rel);
	AnnShape keys;

	ann_keys_shape(store->rel, &keys);
	if (stored->input != distance.input->type || stored->metric != distance.metric ||
		stored->ncolumns != keys.ncolumns ||
		memcmp(stored->column_width, keys.column_width, keys.ncolumns) != 0)
		ann_corrupted(store->rel, ANN_META_BLOCK,
					  "The metapage does not match the index's definition.");
}

/* Reading a block checks that it is the page expected. */
static Buffer
read_block(AnnStore *store, BlockNumber block, AnnFamily family, uint32 number)
{
	CHECK_FOR_INTERRUPTS();
	return ann_block_read(store->rel, block, family, number, BUFFER_LOCK_SHARE);
}

/* "prefix" is what the path to this page contributes to the keys below it. */
static void
check_directory(AnnStore *store, BlockNumber block, uint32 height, uint64 prefix)
{
	BlockNumber entries[ANN_DIRECTORY_FANOUT];
	Buffer buffer = read_block(store, block, ANN_FAMILY_DIRECTORY, height);

	memcpy(entries, ann_page_payload(BufferGetPage(buffer)), sizeof(entries));
	UnlockReleaseBuffer(buffer);

	for (uint32 i = 0; i < ANN_DIRECTORY_FANOUT; i++)
	{
		uint64 key = prefix * ANN_DIRECTORY_FANOUT + i;
		AnnFamily family = key % ANN_FAMILIES;

		if (entries[i] == 0)
			continue;
		if (height > 1)
			check_directory(store, entries[i], height - 1, key);
		else
			UnlockReleaseBuffer(read_block(store, entries[i], family,
										   store->meta.base[family].pages + key / ANN_FAMILIES));
	}
}

void
ann_verify_pages(AnnVerifier *verifier)
{
	AnnStore *store = verifier->store;
	const AnnMeta *meta = &store->meta;

	check_shape(store);
	for (int family = 0; family < ANN_FAMILIES; family++)
		for (uint32 number = 0; number < meta->base[family].pages; number++)
			UnlockReleaseBuffer(
				read_block(store, meta->base[family].first + number, family, number));
	if (meta->counters.directory != 0)
		check_directory(store, meta->counters.directory, meta->counters.directory_height, 0);
}
