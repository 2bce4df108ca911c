/*
 * page.c
 *	  Reading a page by its family and number.
 *
 * A walk reads about a thousand pages, and looking each up in the buffer table
 * would be most of its cost.  So each backend remembers where it last saw a
 * page.  The block number is a fact, since pages never move; the buffer is a
 * guess that ReadRecentBuffer() checks.
 */
#include "postgres.h"

#include "compat.h"
#include "pgstat.h"
#include "storage/buf_internals.h"
#include "storage/store.h"

typedef struct PageHint
{
	uint64 key;
	BlockNumber block;
	Buffer buffer; /* InvalidBuffer if unknown, or local */
} PageHint;

/* Enough for 8 GB of index.  The kernel only backs the parts that are used. */
#define HINT_SLOTS (1 << 20)

static PageHint hints[HINT_SLOTS];

/*
 * Before 19, ReadRecentBuffer() does not raise the usage count, so a hot page
 * would be evicted as if cold.  Below this count we read it the ordinary way.
 */
#define MIN_USAGE_COUNT 2

/* A family's pages take adjacent slots, from a start that is as good as random. */
static inline uint64
hint_key(const AnnStore *store, AnnFamily family, uint32 number)
{
	return store->file_id + family * UINT64CONST(0x9E3779B97F4A7C15) + number;
}

/* A page has no hole, because WAL would drop what lies in it. */
void
ann_page_init(Page page, AnnFamily family, uint32 number)
{
	PageInit(page, BLCKSZ, 0);
	((PageHeader) page)->pd_lower = BLCKSZ;
	*ann_page_label(page) =
		(AnnPageLabel){.page_id = ANN_PAGE_ID, .family = family, .number = number};
}

/* As in the free space map, the kernel is asked only about blocks past the size last seen. */
static bool
block_exists(Relation rel, BlockNumber block)
{
	BlockNumber seen = RelationGetSmgr(rel)->smgr_cached_nblocks[MAIN_FORKNUM];

	return (seen != InvalidBlockNumber && block < seen) || block < RelationGetNumberOfBlocks(rel);
}

/* Return a block, pinned and locked, having checked that it is the page expected. */
Buffer
ann_block_read(Relation rel, BlockNumber block, AnnFamily family, uint32 number, int lock)
{
	const AnnPageLabel *label;
	Buffer buffer;
	Page page;

	if (!block_exists(rel, block))
		ann_corrupted(rel, block, "Page %u of family %d lies past the end of the file.", number,
					  (int) family);
	buffer = ReadBuffer(rel, block);
	page = BufferGetPage(buffer);
	label = ann_page_label(page);

	/*
	 * These fields never change, so the pin is enough.  The lock must wait: a wrong
	 * block may be one that we hold, and we would wait for ourselves for ever.
	 */
	if (label->page_id != ANN_PAGE_ID || label->family != family || label->number != number ||
		((PageHeader) page)->pd_lower != BLCKSZ || ((PageHeader) page)->pd_upper != BLCKSZ)
		ann_corrupted(rel, block, "The page is not page %u of family %d.", number, (int) family);
	LockBuffer(buffer, lock);
	return buffer;
}

/* Return the page's hint, with the block filled in, or NULL if there is no such page. */
static PageHint *
find_hint(AnnStore *store, AnnFamily family, uint32 number)
{
	uint64 key = hint_key(store, family, number);
	PageHint *hint = &hints[key % HINT_SLOTS];

	if (unlikely(hint->key != key))
	{
		BlockNumber block = ann_directory_find(store, family, number);

		if (block == InvalidBlockNumber)
			return NULL;
		*hint = (PageHint){key, block, InvalidBuffer};
	}
	return hint;
}

static inline const PageHint *
hint_with_buffer(const AnnStore *store, AnnFamily family, uint32 number)
{
	uint64 key = hint_key(store, family, number);
	const PageHint *hint = &hints[key % HINT_SLOTS];

	return hint->key == key && hint->buffer != InvalidBuffer ? hint : NULL;
}

static inline bool
pin_as_hinted(Relation rel, const PageHint *hint)
{
	uint32 state;

	if (hint->buffer == InvalidBuffer)
		return false;

	state = pg_atomic_read_u32(&GetBufferDescriptor(hint->buffer - 1)->state);
	if (BUF_STATE_GET_USAGECOUNT(state) < MIN_USAGE_COUNT ||
		!ReadRecentBuffer(ann_relation_locator(rel), MAIN_FORKNUM, hint->block, hint->buffer))
		return false;

	pgstat_count_buffer_read(rel);
	pgstat_count_buffer_hit(rel);
	return true;
}

/*
 * Return the page, pinned and locked, or InvalidBuffer if it does not exist.
 * The caller may hold pages that come before the directory in the lock order.
 */
Buffer
ann_page_try_read(AnnStore *store, AnnFamily family, uint32 number, int lock)
{
	PageHint *hint = find_hint(store, family, number);
	Buffer buffer;

	if (hint == NULL)
		return InvalidBuffer;
	if (likely(pin_as_hinted(store->rel, hint)))
	{
		LockBuffer(hint->buffer, lock);
		return hint->buffer;
	}

	buffer = ann_block_read(store->rel, hint->block, family, number, lock);
	if (!BufferIsLocal(buffer))
		hint->buffer = buffer;
	return buffer;
}

Buffer
ann_page_read(AnnStore *store, AnnFamily family, uint32 number, int lock)
{
	Buffer buffer = ann_page_try_read(store, family, number, lock);

	if (unlikely(buffer == InvalidBuffer))
		ann_corrupted(store->rel, store->meta.counters.directory,
					  "The directory lacks page %u of family %d.", number, (int) family);
	return buffer;
}

/* Return the page pinned but not locked, if that is quick, and otherwise InvalidBuffer. */
Buffer
ann_page_pin_if_cached(AnnStore *store, AnnFamily family, uint32 number)
{
	const PageHint *hint = hint_with_buffer(store, family, number);

	return hint != NULL && pin_as_hinted(store->rel, hint) ? hint->buffer : InvalidBuffer;
}

/* Only a guess, since the buffer's tag is read without its lock. */
bool
ann_page_seems_cached(AnnStore *store, AnnFamily family, uint32 number)
{
	const PageHint *hint = hint_with_buffer(store, family, number);

	return hint != NULL && GetBufferDescriptor(hint->buffer - 1)->tag.blockNum == hint->block;
}

/* Have those of at most ANN_MAX_FETCH pages that are not cached read together. */
void
ann_pages_fetch(AnnStore *store, AnnFamily family, const uint32 *numbers, int count)
{
	BlockNumber missing[ANN_MAX_FETCH];
	int nmissing = 0;

	Assert(count <= ANN_MAX_FETCH);

	for (int i = 0; i < count && !RelationUsesLocalBuffers(store->rel); i++)
	{
		const PageHint *hint;

		if ((i > 0 && numbers[i] == numbers[i - 1]) ||
			ann_page_seems_cached(store, family, numbers[i]))
			continue;
		hint = find_hint(store, family, numbers[i]);
		if (hint != NULL && block_exists(store->rel, hint->block) &&
			PrefetchBuffer(store->rel, MAIN_FORKNUM, hint->block).recent_buffer == InvalidBuffer)
			missing[nmissing++] = hint->block;
	}
	ann_fetch_blocks(store->rel, missing, nmissing);
}

/* Create the page, empty, unless it exists. */
void
ann_page_ensure(AnnStore *store, AnnFamily family, uint32 number)
{
	if (find_hint(store, family, number) == NULL)
		ann_directory_add(store, family, number);
}

/*
 * Return where the page's payload probably is, or NULL, and start loading its
 * buffer header.  Nothing is pinned: the address is good for prefetching only.
 */
const char *
ann_page_guess(AnnStore *store, AnnFamily family, uint32 number)
{
	const PageHint *hint = hint_with_buffer(store, family, number);

	if (hint == NULL)
		return NULL;
	__builtin_prefetch(GetBufferDescriptor(hint->buffer - 1), 1);
	return ann_page_payload(BufferGetPage(hint->buffer));
}
