/*
 * annpg.c
 *	  Library entry point.
 */
#include "postgres.h"

#include "compat.h"
#include "index/options.h"
#include "methods.h"
#include "planner/plan.h"

PG_MODULE_MAGIC;

void
_PG_init(void)
{
	ann_options_init();
	ann_ivfflat_init();
	ann_planner_init();
}
