/*
 * load.h
 *	  Filling a new index a page at a time.
 *
 * The store must be one that logs nothing, and nobody but the build may use the
 * index.  Several processes may load different nodes at once.
 */
#ifndef ANN_LOAD_H
#define ANN_LOAD_H

#include "storage/rows.h"

/* One node, as ann_load_nodes() takes it. */
typedef struct AnnLoadedNode
{
	uint64 hash;
	AnnRow row;
	const AnnCodeHeader *code;
} AnnLoadedNode;

extern void ann_load_reserve(AnnStore *store, uint32 nodes);
extern void ann_load_nodes(AnnStore *store, AnnNodeId first, int count, const AnnLoadedNode *nodes);
extern void ann_load_steering(AnnStore *store, AnnNodeId first, int count);
extern void ann_load_links(AnnStore *store, int layer, uint32 first_position, uint32 count,
						   const void *records);
extern void ann_load_finish(AnnStore *store);

#endif /* ANN_LOAD_H */
