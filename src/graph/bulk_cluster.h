/*
 * bulk_cluster.h
 *	  Putting points in cluster order.
 */
#ifndef ANN_BULK_CLUSTER_H
#define ANN_BULK_CLUSTER_H

#include "graph/bulk_block.h"
#include "nodes/pg_list.h"

/* The points that a cell holds on average, and at most. */
#define ANN_CELL_SIZE 192
#define ANN_MAX_CELL_SIZE (2 * ANN_CELL_SIZE)

/* Leaves at most "k" centroids as the block's columns, near ones side by side. */
extern void ann_cluster_train(AnnBlock *block, const AnnPoints *points, const uint32 *members,
							  int count, int k, int rounds);

/* Gives each member the number of its nearest column. */
extern void ann_cluster_assign(AnnBlock *block, const AnnPoints *points, const uint32 *members,
							   int count, uint8 *labels);

/* Reorders the members so that they form cells, and returns a list of the cells' sizes. */
extern List *ann_cluster_cells(AnnBlock *block, const AnnPoints *points, uint32 *members,
							   int count);

#endif /* ANN_BULK_CLUSTER_H */
