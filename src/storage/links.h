/*
 * links.h
 *	  Nodes' lists of edges.
 */
#ifndef ANN_LINKS_H
#define ANN_LINKS_H

#include "storage/store.h"

typedef enum AnnAppendResult
{
	ANN_APPEND_DONE, /* or the edge was there already */
	ANN_APPEND_FULL,
	ANN_APPEND_RETIRED
} AnnAppendResult;

/* How many edges pruning keeps. */
static inline int
ann_layer_degree(const AnnStore *store, int layer)
{
	return layer == 0 ? store->meta.shape.degree : store->meta.shape.degree / 2;
}

/* How much closer, on the scale of squares, a detour must be to replace an edge. */
static inline float
ann_layer_alpha(const AnnStore *store, int layer)
{
	return layer == 0 ? store->meta.shape.alpha : 1.0f;
}

extern void ann_links_read(AnnStore *store, int layer, AnnNodeId node, AnnLinks *links);
extern bool ann_links_write(AnnStore *store, int layer, AnnNodeId node, const AnnLinks *expected,
							const AnnLinks *links);
extern void ann_links_append_all(AnnStore *store, int layer, const AnnNodeId *nodes, int count,
								 AnnNodeId target, AnnAppendResult *results);

static inline AnnAppendResult
ann_links_append(AnnStore *store, int layer, AnnNodeId node, AnnNodeId target)
{
	AnnAppendResult result = ANN_APPEND_FULL;

	ann_links_append_all(store, layer, &node, 1, target, &result);
	return result;
}

#endif /* ANN_LINKS_H */
