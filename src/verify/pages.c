/*
 * pages.c
 *	  Checking that the metapage and the directory lead to the pages that they promise.
 *
 * A block that neither names is legal: a crash can leak one.
 */
#include "postgres.h"

#include <math.h>

#include "index/tuple.h"
#include "miscadmin.h"
#include "storage/codes.h"
#include "verify/verify.h"

typedef struct PageCheck
{
	AnnStore *store;
	BlockNumber blocks; /* in the file, when we last looked */
} PageCheck;

/* Options can be altered after the build, so only what the definition fixes is compared. */
static void
check_shape(AnnStore *store)
{
	const AnnShape *stored = &store->meta.shape;
	AnnShape shape;

	ann_index_shape(store->rel, &shape);
	if (stored->dims != shape.dims || stored->input != shape.input ||
		stored->metric != shape.metric || stored->ncolumns != shape.ncolumns ||
		memcmp(stored->column_width, shape.column_width, shape.ncolumns) != 0)
		ann_corrupted(store->rel, ANN_META_BLOCK,
					  "The metapage does not match the index's definition.");
}

/* Return a block that "source" names, share-locked. */
static Buffer
read_named(PageCheck *check, BlockNumber source, BlockNumber block, AnnFamily family, uint32 number)
{
	Relation index = check->store->rel;

	CHECK_FOR_INTERRUPTS();
	if (block >= check->blocks)
		check->blocks = RelationGetNumberOfBlocks(index);
	if (block >= check->blocks)
		ann_corrupted(index, source, "Block %u is named, but the file has only %u blocks.", block,
					  check->blocks);
	return ann_block_read(index, block, family, number, BUFFER_LOCK_SHARE);
}

/* "prefix" is what the path to this page contributes to the keys below it. */
static void
check_directory(PageCheck *check, BlockNumber source, BlockNumber block, uint32 height,
				uint64 prefix)
{
	BlockNumber entries[ANN_DIRECTORY_FANOUT];
	Buffer buffer = read_named(check, source, block, ANN_FAMILY_DIRECTORY, height);

	memcpy(entries, ann_page_payload(BufferGetPage(buffer)), sizeof(entries));
	UnlockReleaseBuffer(buffer);

	for (uint32 i = 0; i < ANN_DIRECTORY_FANOUT; i++)
	{
		uint64 key = prefix * ANN_DIRECTORY_FANOUT + i;
		AnnFamily family = key % ANN_FAMILIES;

		if (entries[i] == 0)
			continue;
		if (height > 1)
			check_directory(check, block, entries[i], height - 1, key);
		else
			UnlockReleaseBuffer(
				read_named(check, block, entries[i], family,
						   check->store->meta.base[family].pages + key / ANN_FAMILIES));
	}
}

static void
check_centres(AnnStore *store)
{
	for (uint32 epoch = 0; store->codec.centred && epoch < store->meta.counters.centres; epoch++)
	{
		const float *centre = ann_centre_get(store, epoch);

		for (int i = 0; i < store->codec.dims; i++)
			if (!isfinite(centre[i]))
				ann_corrupted(store->rel,
							  ann_directory_find(store, ANN_FAMILY_CENTRES,
												 ann_array_place(&store->centres, epoch).page),
							  "The centre of epoch %u is not finite.", epoch);
	}
}

void
ann_verify_pages(AnnVerifier *verifier)
{
	AnnStore *store = verifier->store;
	const AnnMeta *meta = &store->meta;
	PageCheck check = {store, 0};

	check_shape(store);
	for (int family = 0; family < ANN_FAMILIES; family++)
		for (uint32 number = 0; number < meta->base[family].pages; number++)
			UnlockReleaseBuffer(read_named(&check, ANN_META_BLOCK,
										   meta->base[family].first + number, family, number));
	if (meta->counters.directory != 0)
		check_directory(&check, ANN_META_BLOCK, meta->counters.directory,
						meta->counters.directory_height, 0);
	check_centres(store);
}
