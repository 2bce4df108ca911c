/*
 * reach.h
 *	  Finding the nodes that no walk can reach, and giving them edges.
 */
#ifndef ANN_REACH_H
#define ANN_REACH_H

#include "graph/nodeset.h"
#include "storage/store.h"

/* "wanted" holds the nodes that should be reachable; NULL means all. */
extern uint32 ann_count_lost_nodes(AnnStore *store, const AnnNodeSet *wanted);
extern void ann_link_lost_nodes(AnnStore *store, const AnnNodeSet *wanted);

/* Gives a node an edge from a near one that is reachable; from one of "reached", if given. */
extern void ann_attach_node(AnnStore *store, AnnNodeId node, const AnnNodeSet *reached);

#endif /* ANN_REACH_H */
