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
#endif

#endif /* ANN_COMPAT_H */
