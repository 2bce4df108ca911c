/*
 * tidmap.h
 *	  From a heap TID to the node or list that holds it.
 */
#ifndef ANN_TIDMAP_H
#define ANN_TIDMAP_H

#include "storage/store.h"

extern void ann_tidmap_set(AnnStore *store, ItemPointerData tid, AnnNodeId node);
extern void ann_tidmap_find(AnnStore *store, const ItemPointerData *tids, int count,
							AnnNodeId *nodes);

/* Remembers which of the map's pages exist around the block that was last asked for. */
typedef struct AnnTidMapTiles
{
	uint32 range_after; /* 0 at first */
	uint64 absent[2];
} AnnTidMapTiles;

extern int ann_tidmap_find_block(AnnStore *store, AnnTidMapTiles *tiles, BlockNumber block,
								 AnnNodeId *nodes);

#endif /* ANN_TIDMAP_H */
