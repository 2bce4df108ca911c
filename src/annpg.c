/*
 * annpg.c
 *	  Library entry point.
 */
#include "postgres.h"

#include "compat.h"

PG_MODULE_MAGIC;

void
_PG_init(void)
{
}
