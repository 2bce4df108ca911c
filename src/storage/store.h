/*
 * store.h
 *	  An open index: its metapage, and access to its pages.
 *
 * Unless it says otherwise, a function in this folder expects no buffer lock to
 * be held and leaves none held.  src/README.md gives the lock order.
 */
#ifndef ANN_STORE_H
#define ANN_STORE_H

#include "quant/codec.h"
#include "storage/bufmgr.h"
#include "storage/fetch.h"
#include "storage/format.h"
#include "utils/rel.h"

/*
 * How records of one size lie in a family.  Where whole records would waste
 * much of a page, they run on from one page into the next instead.
 */
typedef struct AnnArray
{
	AnnFamily family;
	uint32 record_size;
	uint32 per_page; /* 0 if they run on */
	uint32 start;    /* of a page's first record, if another array's come before */
} AnnArray;

typedef struct AnnPlace
{
	uint32 page;
	uint32 offset; /* in the payload */
} AnnPlace;

/* Each is NULL until it is needed. */
typedef struct AnnCachedCentre
{
	float *plain;
	float *rotated;
} AnnCachedCentre;

typedef struct AnnStore
{
	Relation rel;
	MemoryContext context;
	bool logged; /* the build turns this off, and logs whole pages at its end */

	uint64 file_id; /* tells this file's pages from any other's */
	AnnMeta meta;   /* a copy; its counters are as of the last refresh */
	AnnCodec codec;
	AnnCodec steering_codec; /* if ann_store_steers() */
	AnnArray codes;
	AnnArray steering_codes;
	AnnArray links[ANN_MAX_LAYERS];
	AnnArray centres;
	AnnArray codebooks;
	uint32 rows_per_page;
	uint32 row_key_size;

	AnnCachedCentre *centre_cache; /* by epoch */
	uint32 centre_cache_size;
	float *codebook_cache[ANN_PQ_EPOCHS];
} AnnStore;

/* Whether nodes have steering codes beside their fine ones. */
static inline bool
ann_store_steers(const AnnStore *store)
{
	return store->meta.shape.steering != 0;
}

static inline AnnPlace
ann_array_place(const AnnArray *array, uint32 record)
{
	uint64 start = (uint64) record * array->record_size;

	if (array->per_page > 0)
		return (AnnPlace){record / array->per_page,
						  array->start + record % array->per_page * array->record_size};
	return (AnnPlace){start / ANN_PAYLOAD_SIZE, start % ANN_PAYLOAD_SIZE};
}

/* The pages that the first "records" records take. */
static inline uint32
ann_array_pages(const AnnArray *array, uint32 records)
{
	AnnPlace end = ann_array_place(array, records);

	return end.page + (end.offset > array->start);
}

/* store.c */
extern AnnStore *ann_store_create(Relation rel, ForkNumber fork, const AnnShape *shape);
extern AnnStore *ann_store_open(Relation rel);
extern void ann_store_refresh(AnnStore *store);
extern uint32 ann_meta_checksum(const AnnMeta *meta);
extern Buffer ann_meta_lock(AnnStore *store);
extern AnnCounters *ann_meta_counters(Buffer buffer);
extern void ann_meta_write(AnnStore *store, Buffer buffer);
extern bool ann_store_swap_entry(AnnStore *store, AnnNodeId expected, AnnNodeId entry);
extern void ann_store_check_node(AnnStore *store, AnnNodeId node, BlockNumber source);
extern void ann_corrupted(Relation rel, BlockNumber block, const char *detail, ...)
	pg_attribute_printf(3, 4) __attribute__((noreturn));

/* page.c */
extern void ann_page_init(Page page, AnnFamily family, uint32 number);
extern Buffer ann_block_read(Relation rel, BlockNumber block, AnnFamily family, uint32 number,
							 int lock);
extern Buffer ann_page_try_read(AnnStore *store, AnnFamily family, uint32 number, int lock);
extern Buffer ann_page_read(AnnStore *store, AnnFamily family, uint32 number, int lock);
extern Buffer ann_page_pin_if_cached(AnnStore *store, AnnFamily family, uint32 number);
extern bool ann_page_seems_cached(AnnStore *store, AnnFamily family, uint32 number);
extern void ann_pages_fetch(AnnStore *store, AnnFamily family, const uint32 *numbers, int count);
extern void ann_page_ensure(AnnStore *store, AnnFamily family, uint32 number);
extern const char *ann_page_guess(AnnStore *store, AnnFamily family, uint32 number);

/* directory.c */
typedef void (*AnnPageVisitor)(void *arg, AnnFamily family, uint32 number, BlockNumber block);

extern void ann_directory_visit(AnnStore *store, AnnPageVisitor visitor, void *arg);
extern BlockNumber ann_directory_find(AnnStore *store, AnnFamily family, uint32 number);
extern BlockNumber ann_directory_add(AnnStore *store, AnnFamily family, uint32 number);

/* array.c */
extern BlockNumber ann_array_block(AnnStore *store, const AnnArray *array, uint32 record);
extern void ann_array_ensure(AnnStore *store, const AnnArray *array, uint32 record);
extern void ann_array_read(AnnStore *store, const AnnArray *array, uint32 record, void *data);
extern void ann_array_write(AnnStore *store, const AnnArray *array, uint32 record,
							const void *data);
extern void ann_array_prefetch(AnnStore *store, const AnnArray *array, uint32 record);
extern void ann_array_fetch(AnnStore *store, const AnnArray *array, const uint32 *records,
							int count);
extern void ann_array_gather(AnnStore *store, const AnnArray *array, const uint32 *records,
							 int count, void *data);

#endif /* ANN_STORE_H */
