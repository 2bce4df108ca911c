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

#endif /* ANN_TIDMAP_H */
