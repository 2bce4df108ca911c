/*
 * directory.c
 *	  Where the pages lie that were added after the build.
 *
 * One radix tree serves all families.  An entry is set once, after the page that
 * it names is in WAL, and never changes; the tree grows by a new root whose
 * first child is the old one.  So readers hold one page at a time, and a stale
 * root is right for every key that it covers.  Writers take turns through the
 * relation extension lock, and hold no buffer lock while they wait for it.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/change.h"
#include "storage/lmgr.h"
#include "storage/store.h"

/* How many keys a tree of this height covers. */
static uint64
keys_covered(uint32 height)
{
	uint64 keys = 1;

	while (height-- > 0)
		keys *= ANN_DIRECTORY_FANOUT;
	return keys;
}

static uint64
page_key(const AnnStore *store, AnnFamily family, uint32 number)
{
	return (uint64) (number - store->meta.base[family].pages) * ANN_FAMILIES + family;
}

static BlockNumber *
entry_for(Buffer buffer, uint64 key, uint32 height)
{
	BlockNumber *entries = (BlockNumber *) ann_page_payload(BufferGetPage(buffer));

	return &entries[key / keys_covered(height - 1) % ANN_DIRECTORY_FANOUT];
}

/* The entry for "key" on one directory page; 0 if it is not set. */
static BlockNumber
read_entry(AnnStore *store, BlockNumber block, uint64 key, uint32 height)
{
	Buffer buffer =
		ann_block_read(store->rel, block, ANN_FAMILY_DIRECTORY, height, BUFFER_LOCK_SHARE);
	BlockNumber entry = *entry_for(buffer, key, height);

	UnlockReleaseBuffer(buffer);
	return entry;
}

static void
write_entry(AnnStore *store, BlockNumber block, uint64 key, uint32 height, BlockNumber entry)
{
	Buffer buffer =
		ann_block_read(store->rel, block, ANN_FAMILY_DIRECTORY, height, BUFFER_LOCK_EXCLUSIVE);

	ann_change_one(store, buffer, entry_for(buffer, key, height), &entry, sizeof(entry));
	UnlockReleaseBuffer(buffer);
}

static bool
root_covers(const AnnStore *store, uint64 key)
{
	const AnnCounters *counters = &store->meta.counters;

	return counters->directory != 0 && key < keys_covered(counters->directory_height);
}

/*
 * Return the page's block, or InvalidBlockNumber.  The caller may hold pages
 * that come before the directory in the lock order.
 */
BlockNumber
ann_directory_find(AnnStore *store, AnnFamily family, uint32 number)
{
	BlockNumber block;
	uint64 key;

	if (number < store->meta.base[family].pages)
		return store->meta.base[family].first + number;

	key = page_key(store, family, number);
	if (!root_covers(store, key))
		ann_store_refresh(store);
	if (!root_covers(store, key))
		return InvalidBlockNumber;

	block = store->meta.counters.directory;
	for (uint32 height = store->meta.counters.directory_height; height > 0 && block != 0; height--)
		block = read_entry(store, block, key, height);
	return block != 0 ? block : InvalidBlockNumber;
}

/* "prefix" is what the path to this page contributes to the keys below it. */
static void
visit_below(AnnStore *store, BlockNumber block, uint32 height, uint64 prefix,
			AnnPageVisitor visitor, void *arg)
{
	BlockNumber entries[ANN_DIRECTORY_FANOUT];
	Buffer buffer;

	CHECK_FOR_INTERRUPTS();
	buffer = ann_block_read(store->rel, block, ANN_FAMILY_DIRECTORY, height, BUFFER_LOCK_SHARE);
	memcpy(entries, ann_page_payload(BufferGetPage(buffer)), sizeof(entries));
	UnlockReleaseBuffer(buffer);

	for (uint32 i = 0; i < ANN_DIRECTORY_FANOUT; i++)
	{
		uint64 key = prefix * ANN_DIRECTORY_FANOUT + i;
		AnnFamily family = key % ANN_FAMILIES;

		if (entries[i] == 0)
			continue;
		if (entries[i] == P_NEW)
			ann_corrupted(store->rel, block, "A directory entry lies past the end of any file.");
		if (height > 1)
			visit_below(store, entries[i], height - 1, key, visitor, arg);
		else
			visitor(arg, family, store->meta.base[family].pages + key / ANN_FAMILIES, entries[i]);
	}
}

/* Show the visitor where each page of each family lies, those of the base extents too. */
void
ann_directory_visit(AnnStore *store, AnnPageVisitor visitor, void *arg)
{
	const AnnMeta *meta = &store->meta;

	for (int family = 0; family < ANN_FAMILIES; family++)
		for (uint32 number = 0; number < meta->base[family].pages; number++)
			visitor(arg, family, number, meta->base[family].first + number);
	if (meta->counters.directory != 0)
		visit_below(store, meta->counters.directory, meta->counters.directory_height, 0, visitor,
					arg);
}

/* Append an empty page.  A crash before it is entered anywhere leaks it. */
static BlockNumber
append_page(AnnStore *store, AnnFamily family, uint32 number)
{
	Buffer buffer = ReadBufferExtended(store->rel, MAIN_FORKNUM, P_NEW, RBM_ZERO_AND_LOCK, NULL);
	BlockNumber block = BufferGetBlockNumber(buffer);

	START_CRIT_SECTION();
	ann_page_init(BufferGetPage(buffer), family, number);
	MarkBufferDirty(buffer);
	if (store->logged)
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
	return block;
}

static void
add_root(AnnStore *store)
{
	AnnCounters *counters = &store->meta.counters;
	uint32 height = counters->directory_height + 1;
	BlockNumber root = append_page(store, ANN_FAMILY_DIRECTORY, height);
	Buffer meta;

	if (counters->directory != 0)
		write_entry(store, root, 0, height, counters->directory);

	meta = ann_meta_lock(store);
	counters->directory = root;
	counters->directory_height = height;
	ann_meta_write(store, meta);
}

/* Return the block of a page beyond the base extent, creating the page if need be. */
BlockNumber
ann_directory_add(AnnStore *store, AnnFamily family, uint32 number)
{
	uint64 key = page_key(store, family, number);
	BlockNumber block;

	Assert(number >= store->meta.base[family].pages);

	LockRelationForExtension(store->rel, ExclusiveLock);
	ann_store_refresh(store);
	while (!root_covers(store, key))
		add_root(store);

	block = store->meta.counters.directory;
	for (uint32 height = store->meta.counters.directory_height; height > 0; height--)
	{
		BlockNumber child = read_entry(store, block, key, height);

		if (child == 0)
		{
			child = height > 1 ? append_page(store, ANN_FAMILY_DIRECTORY, height - 1)
							   : append_page(store, family, number);
			write_entry(store, block, key, height, child);
		}
		block = child;
	}
	UnlockRelationForExtension(store->rel, ExclusiveLock);
	return block;
}
