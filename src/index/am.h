/*
 * am.h
 *	  The access method's callbacks.
 */
#ifndef ANN_AM_H
#define ANN_AM_H

#include "access/amapi.h"
#include "nodes/execnodes.h"

/* insert.c */
extern bool ann_insert(Relation index, Datum *values, bool *isnull, ItemPointer tid, Relation heap,
					   IndexUniqueCheck check_unique, bool unchanged, IndexInfo *info);

/* vacuum.c */
extern IndexBulkDeleteResult *ann_bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
											  IndexBulkDeleteCallback is_dead, void *arg);
extern IndexBulkDeleteResult *ann_vacuum_cleanup(IndexVacuumInfo *info,
												 IndexBulkDeleteResult *stats);

/* gettuple.c */
extern IndexScanDesc ann_begin_scan(Relation index, int nkeys, int norderbys);
extern void ann_rescan(IndexScanDesc desc, ScanKey keys, int nkeys, ScanKey orderbys,
					   int norderbys);
extern bool ann_get_tuple(IndexScanDesc desc, ScanDirection direction);
extern void ann_end_scan(IndexScanDesc desc);

/* validate.c */
extern bool ann_validate(Oid opclass);

#endif /* ANN_AM_H */
