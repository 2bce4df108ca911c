/*
 * vacuum.c
 *	  Removing dead rows, and then the nodes that are left without any.
 *
 * Bulk deletion only clears TIDs, since it may run many times.  The graph is
 * repaired once, in cleanup, from what the pages say; so a VACUUM that is stopped
 * anywhere leaves nothing that the next one cannot finish.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "compat.h"
#include "index/am.h"
#include "index/codebook.h"
#include "index/heal.h"
#include "index/reach.h"
#include "storage/rows.h"
#include "utils/memutils.h"

/* Cleanup may never follow, and by the next VACUUM the table may have no dead rows left. */
static void
request_cleanup(AnnStore *store)
{
	Buffer meta = ann_meta_lock(store);

	store->meta.counters.unchecked_changes++;
	ann_meta_write(store, meta);
}

IndexBulkDeleteResult *
ann_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
				IndexBulkDeleteCallback is_dead, void *arg)
{
	AnnStore *store = ann_store_open(info->index);

	if (stats == NULL)
		stats = palloc0(sizeof(IndexBulkDeleteResult));
	stats->num_index_tuples = 0;
	request_cleanup(store);

	/* Rows on pages that are added meanwhile are too new to be dead. */
	for (uint32 page = 0, pages = ann_row_pages(store); page < pages; page++)
	{
		ann_vacuum_delay_point();
		ann_rows_delete(store, page, is_dead, arg, stats);
	}
	stats->num_pages = RelationGetNumberOfBlocks(info->index);
	pfree(store);
	return stats;
}

/* Returns the number of rows. */
static double
remove_empty_nodes(AnnStore *store)
{
	uint32 pages = ann_row_pages(store);
	AnnNodeSet retired;
	double rows = 0;

	for (uint32 page = 0; page < pages; page++)
	{
		ann_vacuum_delay_point();
		rows += ann_nodes_retire(store, page);
	}

	ann_nodes_list(store, ANN_NODE_RETIRED, &retired);
	if (ann_nodeset_next(&retired, 0) == ANN_NO_NODE)
		return rows;

	ann_heal(store, &retired);

	/* Backward, so that the lowest ids are reused first. */
	for (uint32 page = ann_row_pages(store) - 1; page > 0; page--)
	{
		ann_vacuum_delay_point();
		ann_nodes_free(store, page);
	}
	return rows;
}

/* An insert that ends after the cycle has moved on sees to its own node. */
static void
link_lost_nodes(AnnStore *store)
{
	AnnCounters *counters = &store->meta.counters;
	Buffer meta = ann_meta_lock(store);
	uint32 changes = counters->unchecked_changes;
	AnnNodeSet writing;
	AnnNodeSet live;

	counters->vacuum_cycle++;
	ann_meta_write(store, meta);

	/* An insert that was counted, but is not over, may yet prune away a node's last way in. */
	ann_nodes_list(store, ANN_NODE_WRITING, &writing);
	if (ann_nodeset_next(&writing, 0) != ANN_NO_NODE)
		changes--;

	ann_nodes_list(store, ANN_NODE_LIVE, &live);
	ann_link_lost_nodes(store, &live);

	meta = ann_meta_lock(store);
	counters->unchecked_changes -= changes;
	ann_meta_write(store, meta);
}

IndexBulkDeleteResult *
ann_vacuum_cleanup(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
	MemoryContext context;
	MemoryContext caller;
	AnnStore *store;

	if (info->analyze_only)
		return stats;

	context = AllocSetContextCreate(CurrentMemoryContext, "annpg vacuum", ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(context);
	store = ann_store_open(info->index);

	if (store->meta.counters.unchecked_changes != 0)
	{
		if (stats == NULL)
			stats = MemoryContextAllocZero(caller, sizeof(IndexBulkDeleteResult));
		stats->num_index_tuples = remove_empty_nodes(store);
		ann_codebook_catch_up(store);
		link_lost_nodes(store);
		stats->num_pages = RelationGetNumberOfBlocks(info->index);
	}

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return stats;
}
