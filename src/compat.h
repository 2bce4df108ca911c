/*
 * compat.h
 *	  Every difference between the supported PostgreSQL versions, 15 to 18.
 *
 * Include after postgres.h.
 */
#ifndef ANN_COMPAT_H
#define ANN_COMPAT_H

#include "commands/explain.h"
#include "fmgr.h"
#include "nodes/tidbitmap.h"
#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "storage/bufmgr.h"
#include "storage/smgr.h"

#if PG_VERSION_NUM < 150000
#error "annpg needs PostgreSQL 15 or later"
#endif

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#else
/* Before 16 the server's macros do not mark entry points as visible. */
#undef PGDLLEXPORT
#define PGDLLEXPORT __attribute__((visibility("default")))
extern PGDLLEXPORT void _PG_init(void);
#undef PG_FUNCTION_INFO_V1
#define PG_FUNCTION_INFO_V1(name)                                                                  \
	extern PGDLLEXPORT Datum name(PG_FUNCTION_ARGS);                                               \
	extern PGDLLEXPORT const Pg_finfo_record *pg_finfo_##name(void);                               \
	const Pg_finfo_record *pg_finfo_##name(void)                                                   \
	{                                                                                              \
		static const Pg_finfo_record version_1 = {1};                                              \
		return &version_1;                                                                         \
	}                                                                                              \
	extern int no_such_variable
#endif

#if PG_VERSION_NUM >= 160000
#define ann_relation_locator(rel) ((rel)->rd_locator)
#else
#define ann_relation_locator(rel) ((rel)->rd_node)
#endif

#if PG_VERSION_NUM >= 180000
#define ann_vacuum_delay_point() vacuum_delay_point(false)
#define ann_index_beginscan(heap, index, snapshot, nkeys)                                          \
	index_beginscan(heap, index, snapshot, NULL, nkeys, 0)
#define ann_toast_snapshot(space) ((void) (space), get_toast_snapshot())
#define ann_count_index_search(desc)                                                               \
	((desc)->instrument ? (void) (desc)->instrument->nsearches++ : (void) 0)
#else
#define ann_index_beginscan(heap, index, snapshot, nkeys)                                          \
	index_beginscan(heap, index, snapshot, nkeys, 0)
#define ann_toast_snapshot(space) (init_toast_snapshot(space), (space))
#define ann_count_index_search(desc) ((void) 0)
#define ann_vacuum_delay_point() vacuum_delay_point()
#endif

/* Before 16 an input function cannot hand its error back to the caller. */
#if PG_VERSION_NUM < 160000
#define errsave(context, ...) ereport(ERROR, __VA_ARGS__)
#endif

#if PG_VERSION_NUM >= 160000
#define ann_tuplesort_getdatum(sort, datum, isnull)                                                \
	tuplesort_getdatum(sort, true, false, datum, isnull, NULL)
#else
#define ann_tuplesort_getdatum(sort, datum, isnull)                                                \
	tuplesort_getdatum(sort, true, datum, isnull, NULL)
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

static inline bool
ann_pathkey_ascends(const PathKey *key)
{
#if PG_VERSION_NUM >= 180000
	return key->pk_cmptype == COMPARE_LT;
#else
	return key->pk_strategy == BTLessStrategyNumber;
#endif
}

/* The class's members, with at least those of the given relation among them. */
static inline List *
ann_eclass_members(EquivalenceClass *eclass, const RelOptInfo *rel)
{
#if PG_VERSION_NUM >= 180000
	EquivalenceMemberIterator iterator;
	EquivalenceMember *member;
	List *members = NIL;

	setup_eclass_member_iterator(&iterator, eclass, IS_OTHER_REL(rel) ? rel->relids : NULL);
	while ((member = eclass_member_iterator_next(&iterator)) != NULL)
		members = lappend(members, member);
	return members;
#else
	return eclass->ec_members;
#endif
}

/* Make a path lose even to one that the user has disabled. */
static inline Cost
ann_refuse_path(Path *path)
{
#if PG_VERSION_NUM >= 180000
	path->disabled_nodes += 2;
#endif
	return 1e20 * disable_cost;
}

/* One heap page of a bitmap.  A lossy one has a count of -1. */
typedef struct AnnBitmapPage
{
	BlockNumber block;
	int count;
	const OffsetNumber *offsets;
#if PG_VERSION_NUM >= 180000
	OffsetNumber space[TBM_MAX_TUPLES_PER_PAGE];
#endif
} AnnBitmapPage;

#if PG_VERSION_NUM >= 180000
typedef TBMPrivateIterator AnnBitmapIterator;
#define ann_bitmap_begin(bitmap) tbm_begin_private_iterate(bitmap)
#define ann_bitmap_end(iterator) tbm_end_private_iterate(iterator)
#else
typedef TBMIterator AnnBitmapIterator;
#define ann_bitmap_begin(bitmap) tbm_begin_iterate(bitmap)
#define ann_bitmap_end(iterator) tbm_end_iterate(iterator)
#endif

static inline bool
ann_bitmap_next(AnnBitmapIterator *iterator, AnnBitmapPage *page)
{
#if PG_VERSION_NUM >= 180000
	TBMIterateResult result;

	if (!tbm_private_iterate(iterator, &result))
		return false;
	page->block = result.blockno;
	page->count =
		result.lossy ? -1 : tbm_extract_page_tuple(&result, page->space, lengthof(page->space));
	page->offsets = page->space;
#else
	const TBMIterateResult *result = tbm_iterate(iterator);

	if (result == NULL)
		return false;
	page->block = result->blockno;
	page->count = result->ntuples;
	page->offsets = result->offsets;
#endif
	return true;
}

/* Add zeroed blocks to the end of a main fork, past the buffer manager. */
static inline void
ann_smgr_zero_extend(SMgrRelation smgr, BlockNumber first, int count)
{
#if PG_VERSION_NUM >= 160000
	smgrzeroextend(smgr, MAIN_FORKNUM, first, count, false);
#else
	PGAlignedBlock zeroes = {0};

	for (int i = 0; i < count; i++)
		smgrextend(smgr, MAIN_FORKNUM, first + i, zeroes.data, false);
#endif
}

#if PG_VERSION_NUM >= 180000
#include "storage/fd.h"
#include "storage/read_stream.h"

typedef struct AnnBlockList
{
	const BlockNumber *next;
	const BlockNumber *end;
} AnnBlockList;

static inline BlockNumber
ann_next_listed_block(ReadStream *stream, void *arg, void *per_buffer_data)
{
	AnnBlockList *list = arg;

	return list->next < list->end ? *list->next++ : InvalidBlockNumber;
}
#endif

/*
 * Under direct I/O, where prefetch advice does nothing, read blocks with all of their
 * I/O in flight at once.  Otherwise the advice is better: handing an I/O worker a block
 * that the kernel has cached takes three times as long as reading it.
 */
static inline void
ann_read_together(Relation rel, const BlockNumber *blocks, int count)
{
#if PG_VERSION_NUM >= 180000
	AnnBlockList list = {blocks, blocks + count};
	ReadStream *stream;
	Buffer buffer;

	if (!(io_direct_flags & IO_DIRECT_DATA))
		return;
	stream = read_stream_begin_relation(READ_STREAM_FULL | READ_STREAM_USE_BATCHING, NULL, rel,
										MAIN_FORKNUM, ann_next_listed_block, &list, 0);
	while ((buffer = read_stream_next_buffer(stream, NULL)) != InvalidBuffer)
		ReleaseBuffer(buffer);
	read_stream_end(stream);
#endif
}

#endif /* ANN_COMPAT_H */
