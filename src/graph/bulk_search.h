/*
 * bulk_search.h
 *	  Finding candidates for the edges of many nodes at once.
 */
#ifndef ANN_BULK_SEARCH_H
#define ANN_BULK_SEARCH_H

#include "graph/bulk_block.h"
#include "graph/node.h"

typedef enum AnnBranchKind
{
	ANN_BRANCH_FORK,   /* its children are forks and regions */
	ANN_BRANCH_REGION, /* its children are cells */
	ANN_BRANCH_CELL
} AnnBranchKind;

/* A cluster in the tree of clusters.  Its nodes are consecutive, and so are its children. */
typedef struct AnnBranch
{
	AnnBranchKind kind;
	AnnNodeId first_node;
	uint32 nodes;
	uint32 first_child;
	uint32 children;
} AnnBranch;

#define ANN_ROOT_BRANCH 0

/* All that the search knows of the nodes. */
typedef struct AnnClusterTree
{
	uint32 nodes;
	AnnPoints points; /* by node; must prefetch */
	void (*read_branch)(void *arg, uint32 number, AnnBranch *branch);
	void (*read_centroids)(void *arg, uint32 first, int count, float *centroids);
	void *arg;
} AnnClusterTree;

/* How hard to look. */
typedef struct AnnSearchPlan
{
	int layer;
	int regions; /* followed at each level of the tree */
	int cells;   /* compared with */
	int near;    /* candidates: the nearest of all that were compared, */
	int spread;  /* and the nearest of each of this many cells */
} AnnSearchPlan;

typedef struct AnnBulkSearch AnnBulkSearch;

extern AnnSearchPlan ann_bulk_search_plan(int layer, int degree, int ef_construction,
										  bool sketched);

/* The memory needed for each member of a batch. */
extern size_t ann_bulk_search_space(const AnnSearchPlan *plan);

extern AnnBulkSearch *ann_bulk_search_create(const AnnClusterTree *tree, const AnnSearchPlan *plan,
											 uint32 max_batch);

/* Searches for the layer's members at "count" positions from "first" on. */
extern void ann_bulk_search_run(AnnBulkSearch *search, uint32 first, uint32 count);

/* Returns how many distinct nodes were written: at most near + spread. */
extern int ann_bulk_search_result(AnnBulkSearch *search, uint32 position, AnnNodeId *nodes);

#endif /* ANN_BULK_SEARCH_H */
