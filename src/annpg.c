/*
 * annpg.c
 *	  Library entry point.
 */
#include "postgres.h"

#include "compat.h"
#include "index/options.h"
#include "insight/compaction.h"
#include "methods.h"
#include "planner/plan.h"
#include "utils/guc.h"

PG_MODULE_MAGIC;

/* Both libraries define the hnsw settings, and a library is never unloaded. */
static void
check_for_pgvector(void)
{
	static const char *const setting = "hnsw.ef_search";

	if (GetConfigOption(setting, true, false) != NULL &&
		!(GetConfigOptionFlags(setting, true) & GUC_CUSTOM_PLACEHOLDER))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("annpg cannot be loaded into a session that has loaded pgvector"),
						errhint("Reconnect. If pgvector is preloaded, stop preloading it.")));
}

void
_PG_init(void)
{
	check_for_pgvector();
	ann_compaction_init();
	ann_options_init();
	ann_settings_init();
	ann_ivfflat_init();
	ann_planner_init();
}
