/*
 * nodes.c
 *	  The life of a node: allocated, published, retired, freed, and allocated again.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/rows.h"

static void
ensure_node_pages(AnnStore *store, AnnNodeId node)
{
	ann_page_ensure(store, ANN_FAMILY_ROWS, ann_row_place(store, node).page);
	ann_array_ensure(store, &store->codes, node);
	if (ann_store_steers(store))
		ann_array_ensure(store, &store->steering_codes, node);
	for (int layer = ann_node_level(node); layer >= 0; layer--)
		ann_array_ensure(store, &store->links[layer], ann_layer_position(node, layer));
}

static AnnNodeId
next_node(const AnnCounters *counters)
{
	return counters->first_free != ANN_NO_NODE ? counters->first_free : counters->nodes;
}

/* Take the node if it is still the next one to be given out. */
static bool
claim_node(AnnStore *store, AnnNodeId node, uint64 hash, const AnnRow *row)
{
	static const uint8 writing = ANN_NODE_WRITING;
	AnnCounters *counters = &store->meta.counters;
	AnnPlace place = ann_row_place(store, node);
	AnnRowColumns columns;
	Buffer buffer =
		ann_rows_lock(store, ANN_FAMILY_ROWS, place.page, BUFFER_LOCK_EXCLUSIVE, &columns);
	Buffer meta = ann_meta_lock(store);
	bool claimed = next_node(counters) == node;

	if (claimed)
	{
		bool reused = node < counters->nodes;
		AnnChange change;

		if (columns.states[place.offset] != (reused ? ANN_NODE_FREE : ANN_NODE_UNUSED))
			ann_corrupted(store->rel, BufferGetBlockNumber(buffer),
						  "Node %u is next to be given out, but is in use.", node);
		if (reused)
		{
			counters->first_free = (AnnNodeId) columns.hashes[place.offset];
			counters->free_nodes--;
		}
		else
			counters->nodes++;
		counters->unchecked_changes++;

		ann_change_begin(&change, store);
		ann_change_put(&change, buffer, &columns.hashes[place.offset], &hash, sizeof(hash));
		ann_change_put(&change, buffer, &columns.states[place.offset], &writing, 1);
		ann_rows_put(&change, buffer, place.offset, row);
		ann_change_put(&change, meta, ann_meta_counters(meta), counters, sizeof(AnnCounters));
		ann_change_commit(&change);
	}
	UnlockReleaseBuffer(meta);
	UnlockReleaseBuffer(buffer);
	return claimed;
}

/*
 * Give a row a node of its own.  The node holds the row from the start, so if
 * the insert goes no further, VACUUM finds the row dead and frees the node as it
 * would any other.
 */
AnnNodeId
ann_node_allocate(AnnStore *store, uint64 hash, const AnnRow *row)
{
	for (;;)
	{
		AnnNodeId node = next_node(&store->meta.counters);

		CHECK_FOR_INTERRUPTS();
		if (node >= ANN_MAX_NODES)
			ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
							errmsg("index \"%s\" cannot hold more than %u distinct vectors",
								   RelationGetRelationName(store->rel), ANN_MAX_NODES)));
		ensure_node_pages(store, node);
		if (claim_node(store, node, hash, row))
			return node;
	}
}

/* The node has its code and edges, so twins may join it. */
void
ann_node_publish(AnnStore *store, AnnNodeId node)
{
	static const uint8 live = ANN_NODE_LIVE;
	AnnPlace place = ann_row_place(store, node);
	AnnRowColumns columns;
	Buffer buffer =
		ann_rows_lock(store, ANN_FAMILY_ROWS, place.page, BUFFER_LOCK_EXCLUSIVE, &columns);

	ann_change_one(store, buffer, &columns.states[place.offset], &live, 1);
	UnlockReleaseBuffer(buffer);
}

/* Retire the row page's nodes that have no rows, and return how many rows the others have. */
double
ann_nodes_retire(AnnStore *store, uint32 page)
{
	uint8 states[ANN_MAX_ROWS_PER_PAGE];
	AnnRowColumns columns;
	Buffer buffer = ann_rows_lock(store, ANN_FAMILY_ROWS, page, BUFFER_LOCK_EXCLUSIVE, &columns);
	uint64 rows = 0;

	if (buffer == InvalidBuffer)
		return 0;

	for (uint32 slot = 0; slot < store->rows_per_page; slot++)
	{
		uint64 count = (uint64) columns.twins[slot] + ItemPointerIsValid(&columns.tids[slot]);

		states[slot] = columns.states[slot];
		if (count == 0 && (states[slot] == ANN_NODE_WRITING || states[slot] == ANN_NODE_LIVE))
			states[slot] = ANN_NODE_RETIRED;
		rows += count;
	}
	if (memcmp(states, columns.states, store->rows_per_page) != 0)
		ann_change_one(store, buffer, columns.states, states, store->rows_per_page);
	UnlockReleaseBuffer(buffer);
	return (double) rows;
}

/* Make "nodes" the set of those that are in the given state. */
void
ann_nodes_list(AnnStore *store, AnnNodeState state, AnnNodeSet *nodes)
{
	uint32 pages = ann_row_pages(store);

	ann_nodeset_init(nodes, store->meta.counters.nodes);
	for (uint32 page = 1; page < pages; page++)
	{
		AnnRowColumns columns;
		AnnSlots slots;
		Buffer buffer;

		CHECK_FOR_INTERRUPTS();
		buffer = ann_rows_lock(store, ANN_FAMILY_ROWS, page, BUFFER_LOCK_SHARE, &columns);
		ann_slots_in_state(store, &columns, state, &slots);
		UnlockReleaseBuffer(buffer);
		ann_nodeset_add_bits(nodes, ann_row_owner(store, page, 0), slots.words,
							 store->rows_per_page);
	}

	/* The last page may have gained nodes that the counters did not have. */
	ann_store_refresh(store);
}

/* Put the row page's retired nodes on the free list. */
void
ann_nodes_free(AnnStore *store, uint32 page)
{
	AnnCounters *counters = &store->meta.counters;
	uint64 hashes[ANN_MAX_ROWS_PER_PAGE];
	uint8 states[ANN_MAX_ROWS_PER_PAGE];
	AnnRowColumns columns;
	Buffer buffer = ann_rows_lock(store, ANN_FAMILY_ROWS, page, BUFFER_LOCK_EXCLUSIVE, &columns);

	if (memchr(columns.states, ANN_NODE_RETIRED, store->rows_per_page) != NULL)
	{
		Buffer meta = ann_meta_lock(store);
		AnnChange change;

		for (int slot = (int) store->rows_per_page - 1; slot >= 0; slot--)
		{
			hashes[slot] = columns.hashes[slot];
			states[slot] = columns.states[slot];
			if (states[slot] == ANN_NODE_RETIRED)
			{
				states[slot] = ANN_NODE_FREE;
				hashes[slot] = counters->first_free;
				counters->first_free = ann_row_owner(store, page, slot);
				counters->free_nodes++;
			}
		}

		ann_change_begin(&change, store);
		ann_change_put(&change, buffer, columns.hashes, hashes,
					   store->rows_per_page * sizeof(uint64));
		ann_change_put(&change, buffer, columns.states, states, store->rows_per_page);
		ann_change_put(&change, meta, ann_meta_counters(meta), counters, sizeof(AnnCounters));
		ann_change_commit(&change);
		UnlockReleaseBuffer(meta);
	}
	UnlockReleaseBuffer(buffer);
}
