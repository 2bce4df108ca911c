/*
 * load.c
 *	  Filling a new index a page at a time.
 *
 * Codes and edges, which are most of an index, go to WAL from the process that
 * writes them, while they are in its cache.  A page that two calls share is
 * logged by both.  All other pages are logged at the end, by when the ordinary
 * functions have finished changing them.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "compat.h"
#include "miscadmin.h"
#include "storage/codes.h"
#include "storage/load.h"

/* Blocks added to the file between checks for interrupts. */
#define EXTEND_BLOCKS 1024

static void
extend_file(Relation rel, BlockNumber first, BlockNumber end)
{
	for (BlockNumber block = first; block < end; block += Min(EXTEND_BLOCKS, end - block))
	{
		CHECK_FOR_INTERRUPTS();
		ann_smgr_zero_extend(RelationGetSmgr(rel), block, (int) Min(EXTEND_BLOCKS, end - block));
	}
}

/* Return a page of a base extent, exclusively locked.  "whole" if nobody else writes to it. */
static Buffer
lock_page(AnnStore *store, AnnFamily family, uint32 number, bool whole)
{
	BlockNumber block = store->meta.base[family].first + number;
	Buffer buffer;

	Assert(number < store->meta.base[family].pages);

	CHECK_FOR_INTERRUPTS();
	buffer = ReadBufferExtended(store->rel, MAIN_FORKNUM, block,
								whole ? RBM_ZERO_AND_LOCK : RBM_NORMAL, NULL);
	if (!whole)
		LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	if (whole || PageIsNew(BufferGetPage(buffer)))
		ann_page_init(BufferGetPage(buffer), family, number);
	return buffer;
}

static void
release_page(Buffer buffer, bool log)
{
	START_CRIT_SECTION();
	MarkBufferDirty(buffer);
	if (log)
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);
}

static uint32
base_pages(const AnnStore *store, AnnFamily family)
{
	uint32 nodes = store->meta.counters.nodes;

	if (family == ANN_FAMILY_ROWS)
		return ann_row_pages(store);
	if (family >= ANN_FAMILY_LINKS)
	{
		int layer = (int) family - ANN_FAMILY_LINKS;

		return ann_array_pages(&store->links[layer], ann_layer_size(nodes, layer));
	}
	if (family == store->codes.family)
		return ann_array_pages(&store->codes, nodes);
	if (family == ANN_FAMILY_STEERING && ann_store_steers(store))
		return ann_array_pages(&store->steering_codes, nodes);
	return 0;
}

/*
 * Lay out the base extents for this many nodes, all of which must then be
 * loaded.  No row may have been stored yet.  Other processes must open the store
 * again afterwards.
 */
void
ann_load_reserve(AnnStore *store, uint32 nodes)
{
	AnnMeta *meta = &store->meta;
	BlockNumber first = RelationGetNumberOfBlocks(store->rel);
	uint64 end = first;
	Buffer buffer;

	if (nodes == 0)
		return;

	ann_store_refresh(store);
	meta->counters.nodes = nodes;
	for (int layer = 0; layer < ANN_MAX_LAYERS && ann_layer_size(nodes, layer) > 0; layer++)
		meta->counters.entry = ann_layer_member(0, layer);
	for (int family = 0; family < ANN_FAMILIES; family++)
	{
		uint32 pages = base_pages(store, family);

		meta->base[family] = (AnnExtent){pages > 0 ? end : 0, pages};
		end += pages;
	}
	if (end > MaxBlockNumber)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("index \"%s\" would need more than %u blocks",
							   RelationGetRelationName(store->rel), MaxBlockNumber)));
	extend_file(store->rel, first, end);
	meta->checksum = ann_meta_checksum(meta);

	buffer = ann_block_read(store->rel, ANN_META_BLOCK, ANN_FAMILY_META, 0, BUFFER_LOCK_EXCLUSIVE);
	ann_change_one(store, buffer, ann_page_payload(BufferGetPage(buffer)), meta, sizeof(AnnMeta));
	UnlockReleaseBuffer(buffer);

	/* The lists' page. */
	release_page(lock_page(store, ANN_FAMILY_ROWS, 0, true), false);
}

static void
load_rows(AnnStore *store, AnnNodeId first, int count, const AnnLoadedNode *nodes)
{
	for (int done = 0; done < count;)
	{
		AnnPlace place = ann_row_place(store, first + done);
		uint32 slots = Min((uint32) (count - done), store->rows_per_page - place.offset);
		Buffer buffer =
			lock_page(store, ANN_FAMILY_ROWS, place.page, slots == store->rows_per_page);
		AnnRowColumns columns = ann_row_columns(store, BufferGetPage(buffer));

		for (uint32 slot = place.offset; slot < place.offset + slots; slot++, done++)
		{
			AnnChange change;

			columns.hashes[slot] = nodes[done].hash;
			columns.states[slot] = ANN_NODE_LIVE;
			ann_change_begin(&change, store);
			ann_rows_put(&change, buffer, slot, &nodes[done].row);
			ann_change_commit(&change);
		}
		release_page(buffer, false);
	}
}

/*
 * Write and log "count" records, whose bytes are adjacent in "data".  Codes that
 * share their pages with lists are loaded first, and are logged with the lists.
 */
static void
load_records(AnnStore *store, const AnnArray *array, uint32 first, uint32 count, const char *data)
{
	size_t used = array->per_page > 0 ? array->per_page * array->record_size : ANN_PAYLOAD_SIZE;
	size_t left = (size_t) count * array->record_size;
	bool shared = array->family == ANN_FAMILY_LINKS && store->meta.shape.packed;
	bool are_codes = array == &store->codes;

	for (AnnPlace place = ann_array_place(array, first); left > 0;
		 place = (AnnPlace){place.page + 1, array->start})
	{
		size_t size = Min(left, array->start + used - place.offset);
		Buffer buffer =
			lock_page(store, array->family, place.page, size == used && (!shared || are_codes));

		memcpy(ann_page_payload(BufferGetPage(buffer)) + place.offset, data, size);
		release_page(buffer, RelationNeedsWAL(store->rel) && !(shared && are_codes));
		data += size;
		left -= size;
	}
}

/* Store the rows and codes of consecutive nodes, which are live from then on. */
void
ann_load_nodes(AnnStore *store, AnnNodeId first, int count, const AnnLoadedNode *nodes)
{
	size_t size = store->codes.record_size;
	char *codes = palloc(count * size);

	for (int i = 0; i < count; i++)
		memcpy(codes + i * size, nodes[i].code, size);
	load_records(store, &store->codes, first, count, codes);
	pfree(codes);
	load_rows(store, first, count, nodes);
}

/* Derive and store the steering codes of consecutive nodes, which are loaded. */
void
ann_load_steering(AnnStore *store, AnnNodeId first, int count)
{
	size_t size = store->steering_codes.record_size;
	char *steering = palloc(count * size);
	AnnCodeHeader *code = palloc(store->codes.record_size);

	for (int i = 0; i < count; i++)
	{
		ann_code_read(store, first + i, code);
		ann_steering_derive(store, code, steering + i * size);
	}
	load_records(store, &store->steering_codes, first, count, steering);
	pfree(code);
	pfree(steering);
}

/* Store consecutive lists, given as AnnLinkRecords of the store's record size. */
void
ann_load_links(AnnStore *store, int layer, uint32 first_position, uint32 count, const void *records)
{
	load_records(store, &store->links[layer], first_position, count, records);
}

/* Log the pages that are not logged yet.  From here on the store logs its changes as usual. */
void
ann_load_finish(AnnStore *store)
{
	BlockNumber blocks = RelationGetNumberOfBlocks(store->rel);
	AnnExtent rows = store->meta.base[ANN_FAMILY_ROWS];
	BlockNumber logged_first = rows.first + rows.pages;
	BlockNumber logged_end = logged_first;

	for (int family = ANN_FAMILY_CODES; family < ANN_FAMILIES; family++)
		logged_end += store->meta.base[family].pages;

	store->logged = RelationNeedsWAL(store->rel);
	if (store->logged)
	{
		log_newpage_range(store->rel, MAIN_FORKNUM, 0, logged_first, true);
		log_newpage_range(store->rel, MAIN_FORKNUM, logged_end, blocks, true);
	}
}
