/*
 * hop.h
 *	  The new nodes that a node leads to.
 */
#ifndef ANN_HOP_H
#define ANN_HOP_H

#include "graph/search.h"

/* A hop stops adding nodes at ANN_MAX_LINKS, but finishes the batch of lists that it is on. */
#define ANN_MAX_BRIDGED (2 * ANN_MAX_LINKS)
#define ANN_MAX_HOP (ANN_MAX_LINKS + ANN_MAX_BRIDGED)

typedef struct AnnHop
{
	AnnNodeId nodes[ANN_MAX_HOP];
	int count;
} AnnHop;

extern void ann_hop_from(AnnSearch *search, const AnnScored *from, AnnHop *hop);

#endif /* ANN_HOP_H */
