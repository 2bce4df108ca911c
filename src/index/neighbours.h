/*
 * neighbours.h
 *	  Choosing and changing one node's edges.
 */
#ifndef ANN_NEIGHBOURS_H
#define ANN_NEIGHBOURS_H

#include "storage/store.h"

extern void ann_choose_neighbours(AnnStore *store, int layer, AnnNodeId node,
								  const AnnNodeId *nodes, int count, int settled, AnnLinks *links);
extern bool ann_offer_edges(AnnStore *store, int layer, const AnnLinks *nodes, AnnNodeId target);
extern bool ann_force_edge(AnnStore *store, AnnNodeId node, AnnNodeId target);

#endif /* ANN_NEIGHBOURS_H */
