/*
 * compat.h
 *	  Every difference between the supported PostgreSQL versions, 15 to 18.
 *
 * Include after postgres.h.
 */
#ifndef ANN_COMPAT_H
#define ANN_COMPAT_H

#include "fmgr.h"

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
#define ann_index_beginscan(heap, index, snapshot, nkeys) index_beginscan(heap, index, snapshot, NULL, nkeys, 0)
#define ann_toast_snapshot(space) ((void) (space), get_toast_snapshot())
#define ann_count_index_search(desc) ((desc)->instrument ? (void) (desc)->instrument->nsearches++ : (void) 0)
#else
#define ann_index_beginscan(heap, index, snapshot, nkeys) index_beginscan(heap, index, snapshot, nkeys, 0)
#define ann_toast_snapshot(space) (init_toast_snapshot(space), (space))
#define ann_count_index_search(desc) ((void) 0)
#define ann_vacuum_delay_point() vacuum_delay_point()
#endif

/* Before 16 an input function cannot hand its error back to the caller. */
#if PG_VERSION_NUM < 160000
#define errsave(context, ...) ereport(ERROR, __VA_ARGS__)
#endif

#endif /* ANN_COMPAT_H */
