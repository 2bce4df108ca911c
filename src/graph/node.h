/*
 * node.h
 *	  Node ids, and the layers that a node belongs to.
 *
 * Unlike in the HNSW paper, a node's level is not drawn: it follows from its
 * id.  Of every 16 consecutive members of a layer, one, chosen by a hash, is
 * also in the next.  A layer's members are therefore dense and need no map, a
 * reused id keeps its level, and since a build numbers nodes in cluster order,
 * the upper layers are a stratified sample.
 */
#ifndef ANN_NODE_H
#define ANN_NODE_H

typedef uint32 AnnNodeId;

#define ANN_NO_NODE ((AnnNodeId) 0xFFFFFFFF)
#define ANN_MAX_NODES ((AnnNodeId) 0xF0000000)

#define ANN_MAX_LAYERS 8
#define ANN_LAYER_BITS 4
#define ANN_LAYER_FANOUT (1 << ANN_LAYER_BITS)

/* The most edges that any node has room for in one layer. */
#define ANN_MAX_LINKS 255

/* A copy of one node's edges in one layer. */
typedef struct AnnLinks
{
	int count;
	bool retired; /* VACUUM is removing the node */
	AnnNodeId targets[ANN_MAX_LINKS];
} AnnLinks;

static inline bool
ann_nodes_contain(const AnnNodeId *nodes, int count, AnnNodeId node)
{
	for (int i = 0; i < count; i++)
		if (nodes[i] == node)
			return true;
	return false;
}

static inline bool
ann_links_contain(const AnnLinks *links, AnnNodeId target)
{
	return ann_nodes_contain(links->targets, links->count, target);
}

/* The position of a member of "layer" among that layer's members. */
static inline uint32
ann_layer_position(AnnNodeId node, int layer)
{
	return node >> (ANN_LAYER_BITS * layer);
}

/*
 * Which of its 16 candidates from the layer below holds this position.  The hash is
 * MurmurHash3's finaliser, spelt out because it is on-disk format, and the server's is not.
 */
static inline uint32
ann_layer_choice(uint32 position, int layer)
{
	uint32 hash = position * ANN_MAX_LAYERS + layer;

	hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
	hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
	return (hash ^ hash >> 16) % ANN_LAYER_FANOUT;
}

/* The node at a position of a layer.  At the last position it may not exist yet. */
static inline AnnNodeId
ann_layer_member(uint32 position, int layer)
{
	for (; layer > 0; layer--)
		position = position * ANN_LAYER_FANOUT + ann_layer_choice(position, layer);
	return position;
}

/* How many of the nodes 0 to nodes - 1 are in the layer. */
static inline uint32
ann_layer_size(uint32 nodes, int layer)
{
	uint32 last = ann_layer_position(nodes, layer);

	return ann_layer_member(last, layer) < nodes ? last + 1 : last;
}

/* The highest layer that the node is in. */
static inline int
ann_node_level(AnnNodeId node)
{
	int level = 0;

	while (level + 1 < ANN_MAX_LAYERS &&
		   ann_layer_position(node, level) % ANN_LAYER_FANOUT ==
			   ann_layer_choice(ann_layer_position(node, level + 1), level + 1))
		level++;
	return level;
}

#endif /* ANN_NODE_H */
