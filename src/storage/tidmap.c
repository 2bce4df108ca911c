/*
 * tidmap.c
 *	  From a heap TID to the node or list that holds it.
 *
 * The map is an array over block and line pointer, cut into tiles so that pages
 * exist only for the line pointers that a table uses.  VACUUM leaves it alone:
 * an entry is overwritten when its TID is indexed again, and until then it names
 * a node that may not hold the TID, which a filter treats like any false match.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "storage/change.h"
#include "storage/tidmap.h"

StaticAssertDecl(MaxHeapTuplesPerPage <= ANN_TIDMAP_TILES * ANN_TIDMAP_OFFSETS,
				 "the map has no room for some line pointers");

/* TIDs whose entries are prefetched together. */
#define BATCH 128

#define NO_PAGE PG_UINT32_MAX

/* Only the heap is sure to keep within these bounds, and only its scans use the map. */
static bool
is_mapped(const ItemPointerData *tid)
{
	return ItemPointerIsValid(tid) && tid->ip_posid <= MaxHeapTuplesPerPage;
}

static AnnPlace
entry_place(const ItemPointerData *tid)
{
	BlockNumber block = ItemPointerGetBlockNumberNoCheck(tid);
	uint32 line = tid->ip_posid - FirstOffsetNumber;

	return (AnnPlace){block / ANN_TIDMAP_BLOCKS * ANN_TIDMAP_TILES + line / ANN_TIDMAP_OFFSETS,
					  (block % ANN_TIDMAP_BLOCKS * ANN_TIDMAP_OFFSETS + line % ANN_TIDMAP_OFFSETS) *
						  sizeof(uint32)};
}

static const uint32 *
entry_on_page(Buffer buffer, AnnPlace place)
{
	return (uint32 *) (ann_page_payload(BufferGetPage(buffer)) + place.offset);
}

void
ann_tidmap_set(AnnStore *store, ItemPointerData tid, AnnNodeId node)
{
	uint32 entry = node + 1;
	AnnPlace place;
	Buffer buffer;

	if (!is_mapped(&tid))
		return;
	place = entry_place(&tid);
	ann_page_ensure(store, ANN_FAMILY_TIDMAP, place.page);
	buffer = ann_page_read(store, ANN_FAMILY_TIDMAP, place.page, BUFFER_LOCK_EXCLUSIVE);
	ann_change_one(store, buffer, entry_on_page(buffer, place), &entry, sizeof(entry));
	UnlockReleaseBuffer(buffer);
}

static inline void
check_entry(AnnStore *store, AnnNodeId node, uint32 page)
{
	if (unlikely(node >= store->meta.counters.nodes && node != ANN_NO_NODE &&
				 !ann_node_is_list(node)))
		ann_store_check_node(store, node, ann_directory_find(store, ANN_FAMILY_TIDMAP, page));
}

/* Copy the entries that are on the page of the first, and return how many those are. */
static int
read_entries(AnnStore *store, const AnnPlace *places, int count, AnnNodeId *nodes)
{
	uint32 page = places[0].page;
	Buffer buffer = page == NO_PAGE
						? InvalidBuffer
						: ann_page_try_read(store, ANN_FAMILY_TIDMAP, page, BUFFER_LOCK_SHARE);
	int done = 0;

	for (; done < count && places[done].page == page; done++)
		nodes[done] =
			buffer != InvalidBuffer ? *entry_on_page(buffer, places[done]) - 1 : ANN_NO_NODE;
	if (buffer != InvalidBuffer)
		UnlockReleaseBuffer(buffer);
	return done;
}

static void
find_batch(AnnStore *store, const ItemPointerData *tids, int count, AnnNodeId *nodes)
{
	AnnPlace places[BATCH];
	const char *payload = NULL;

	for (int i = 0; i < count; i++)
	{
		places[i] = is_mapped(&tids[i]) ? entry_place(&tids[i]) : (AnnPlace){NO_PAGE, 0};
		if (i == 0 || places[i].page != places[i - 1].page)
			payload = ann_page_guess(store, ANN_FAMILY_TIDMAP, places[i].page);
		if (payload)
			__builtin_prefetch(payload + places[i].offset);
	}
	for (int done = 0; done < count;)
		done += read_entries(store, places + done, count - done, nodes + done);
	for (int i = 0; i < count; i++)
		check_entry(store, nodes[i], places[i].page);
}

/* Gives ANN_NO_NODE for a TID that was never indexed.  Quickest with each page's TIDs together. */
void
ann_tidmap_find(AnnStore *store, const ItemPointerData *tids, int count, AnnNodeId *nodes)
{
	for (int first = 0; first < count; first += BATCH)
	{
		CHECK_FOR_INTERRUPTS();
		find_batch(store, tids + first, Min(BATCH, count - first), nodes + first);
	}
}

/* List the nodes for all of a block's TIDs, at most MaxHeapTuplesPerPage, and return their number.
 */
int
ann_tidmap_find_block(AnnStore *store, AnnTidMapTiles *tiles, BlockNumber block, AnnNodeId *nodes)
{
	int count = 0;

	StaticAssertStmt(ANN_TIDMAP_TILES <= sizeof(tiles->absent) * BITS_PER_BYTE, "too many tiles");

	if (tiles->range_after != block / ANN_TIDMAP_BLOCKS + 1)
		*tiles = (AnnTidMapTiles){.range_after = block / ANN_TIDMAP_BLOCKS + 1};

	for (int tile = 0; tile < ANN_TIDMAP_TILES; tile++)
	{
		int lines = Min(ANN_TIDMAP_OFFSETS, MaxHeapTuplesPerPage - tile * ANN_TIDMAP_OFFSETS);
		uint32 entries[ANN_TIDMAP_OFFSETS];
		ItemPointerData tid;
		AnnPlace place;
		Buffer buffer;

		if ((tiles->absent[tile / 64] >> (tile % 64)) & 1)
			continue;
		ItemPointerSet(&tid, block, FirstOffsetNumber + tile * ANN_TIDMAP_OFFSETS);
		place = entry_place(&tid);
		buffer = ann_page_try_read(store, ANN_FAMILY_TIDMAP, place.page, BUFFER_LOCK_SHARE);
		if (buffer == InvalidBuffer)
		{
			tiles->absent[tile / 64] |= UINT64CONST(1) << (tile % 64);
			continue;
		}
		memcpy(entries, entry_on_page(buffer, place), sizeof(entries));
		UnlockReleaseBuffer(buffer);

		for (int line = 0; line < lines; line++)
		{
			if (entries[line] == 0)
				continue;
			check_entry(store, entries[line] - 1, place.page);
			nodes[count++] = entries[line] - 1;
		}
	}
	return count;
}
