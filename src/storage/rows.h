/*
 * rows.h
 *	  The heap rows that each node stands for, and the node's state.
 *
 * A row page has one slot for each of its nodes, with room for one row.  Further
 * rows with the same vector, its twins, go to a chain of overflow pages that the
 * page's nodes share.  Both kinds of page store their slots column by column.
 */
#ifndef ANN_ROWS_H
#define ANN_ROWS_H

#include "access/genam.h"
#include "graph/nodeset.h"
#include "simd/simd.h"
#include "storage/change.h"
#include "storage/store.h"

/* The bytes of a slot before its key columns. */
#define ANN_ROW_FIXED_SIZE (sizeof(uint64) + sizeof(uint32) + sizeof(ItemPointerData) + 1)
#define ANN_MAX_ROWS_PER_PAGE (ANN_PAYLOAD_SIZE / ANN_ROW_FIXED_SIZE)

/* A multiple of 8, which keeps every column aligned. */
static inline uint32
ann_rows_per_page(uint32 key_size)
{
	return ANN_PAYLOAD_SIZE / (ANN_ROW_FIXED_SIZE + key_size) / 8 * 8;
}

/* The columns of a row page or an overflow page, or of a copy of one. */
typedef struct AnnRowColumns
{
	AnnPageLabel *label;
	uint64 *hashes;        /* of the node's vector; for a free node, the next free one */
	uint32 *twins;         /* rows in the chain; on an overflow page, the owner's slot */
	ItemPointerData *tids; /* offset 0 where there is no row */
	uint8 *states;         /* AnnNodeState */
	char *keys;            /* the key columns, one after another */
} AnnRowColumns;

static inline AnnRowColumns
ann_row_columns(const AnnStore *store, Page page)
{
	AnnRowColumns columns;

	columns.label = ann_page_label(page);
	columns.hashes = (uint64 *) ann_page_payload(page);
	columns.twins = (uint32 *) (columns.hashes + store->rows_per_page);
	columns.tids = (ItemPointerData *) (columns.twins + store->rows_per_page);
	columns.states = (uint8 *) (columns.tids + store->rows_per_page);
	columns.keys = (char *) (columns.states + store->rows_per_page);
	return columns;
}

/* A set of one page's slots. */
typedef struct AnnSlots
{
	uint64 words[(ANN_MAX_ROWS_PER_PAGE + 63) / 64];
} AnnSlots;

static inline bool
ann_slots_have(const AnnSlots *slots, uint32 slot)
{
	return slots->words[slot / 64] >> (slot % 64) & 1;
}

static inline void
ann_slots_add_if(AnnSlots *slots, uint32 slot, bool condition)
{
	slots->words[slot / 64] |= (uint64) condition << (slot % 64);
}

/* The last word is filled to its end, which any test of a column then trims. */
static inline void
ann_slots_fill(const AnnStore *store, AnnSlots *slots)
{
	for (uint32 i = 0; i < lengthof(slots->words); i++)
		slots->words[i] = 64 * i < store->rows_per_page ? PG_UINT64_MAX : 0;
}

static inline void
ann_slots_in_state(const AnnStore *store, const AnnRowColumns *columns, AnnNodeState state,
				   AnnSlots *slots)
{
	ann_slots_fill(store, slots);
	ann_kernels.keep_range(columns->states, 1, (int) store->rows_per_page,
						   (AnnBitRange){PG_UINT8_MAX, state, 0}, slots->words);
}

/* The row page and slot of a node or a list. */
static inline AnnPlace
ann_row_place(const AnnStore *store, AnnNodeId node)
{
	if (ann_node_is_list(node))
		return (AnnPlace){0, node - ANN_LIST_NULL};
	return (AnnPlace){1 + node / store->rows_per_page, node % store->rows_per_page};
}

/* The inverse. */
static inline AnnNodeId
ann_row_owner(const AnnStore *store, uint32 page, uint32 slot)
{
	return page == 0 ? ANN_LIST_NULL + slot : (page - 1) * store->rows_per_page + slot;
}

/* The row pages in use.  Page 0 need not exist. */
static inline uint32
ann_row_pages(const AnnStore *store)
{
	return 1 + (store->meta.counters.nodes + store->rows_per_page - 1) / store->rows_per_page;
}

typedef struct AnnRow
{
	ItemPointerData tid;
	const char *key; /* row_key_size bytes: each column in turn */
} AnnRow;

/* Where reading a node's rows has got to. */
typedef struct AnnRowCursor
{
	AnnNodeId node;
	uint32 overflow; /* the page to read next; 0 for the row page */
	bool done;
} AnnRowCursor;

/*
 * Called for a row page and then for each page of its chain.  Unless it is given
 * copies, it runs under the page's share lock: it must then be quick, and may not
 * touch another buffer.
 */
typedef void (*AnnRowVisitor)(void *arg, const AnnRowColumns *columns, bool overflow);

/* rows.c */
extern Buffer ann_rows_lock(AnnStore *store, AnnFamily family, uint32 number, int lock,
							AnnRowColumns *columns);
extern void ann_rows_put(AnnChange *change, Buffer buffer, uint32 slot, const AnnRow *row);
extern int ann_rows_first(AnnStore *store, const AnnNodeId *nodes, int count,
						  ItemPointerData *tids);
extern int ann_rows_next(AnnStore *store, AnnRowCursor *cursor, ItemPointerData *tids);
extern void ann_rows_visit(AnnStore *store, uint32 page, bool copy, AnnRowVisitor visitor,
						   void *arg);
extern bool ann_rows_add(AnnStore *store, AnnNodeId node, uint64 hash, const AnnRow *row);
extern void ann_rows_delete(AnnStore *store, uint32 page, IndexBulkDeleteCallback is_dead,
							void *arg, IndexBulkDeleteResult *stats);

/* nodes.c */
extern AnnNodeId ann_node_allocate(AnnStore *store, uint64 hash, const AnnRow *row);
extern void ann_node_publish(AnnStore *store, AnnNodeId node);
extern double ann_nodes_retire(AnnStore *store, uint32 page);
extern void ann_nodes_list(AnnStore *store, AnnNodeState state, AnnNodeSet *nodes);
extern void ann_nodes_free(AnnStore *store, uint32 page);

#endif /* ANN_ROWS_H */
