/*
 * tree.h
 *	  The tree of clusters, in one temporary file that all members share.
 */
#ifndef ANN_TREE_H
#define ANN_TREE_H

#include "builder/phases.h"
#include "graph/bulk_search.h"

/* The root's children are the partitions. */
static inline uint32
ann_tree_partition_branch(int partition)
{
	return ANN_ROOT_BRANCH + 1 + partition;
}

/* The leader creates the file, and after a barrier the others open it. */
extern void ann_tree_create(AnnBuild *build);
extern void ann_tree_open(AnnBuild *build);

/* Returns the first of "count" unused branch numbers. */
extern uint32 ann_tree_reserve(AnnBuild *build, uint32 count);

/* The branch's nodes are counted from the partition's first.  The centroid is not rotated. */
extern void ann_tree_write(AnnBuild *build, uint32 number, int partition, const AnnBranch *branch,
						   const float *centroid);

/* For an AnnClusterTree, whose "arg" is the AnnBuild.  The centroids are rotated. */
extern void ann_tree_read_branch(void *arg, uint32 number, AnnBranch *branch);
extern void ann_tree_read_centroids(void *arg, uint32 first, int count, float *centroids);

#endif /* ANN_TREE_H */
