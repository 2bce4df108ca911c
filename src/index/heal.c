/*
 * heal.c
 *	  Taking retired nodes out of the graph.
 *
 * As in FreshDiskANN, a node with edges to retired nodes chooses again, among its
 * other edges and the nodes that the retired ones led to.  That needs no search.
 * Retired nodes keep their lists, so running scans still get through them.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "common/hashfn.h"
#include "compat.h"
#include "index/heal.h"
#include "index/neighbours.h"
#include "storage/links.h"
#include "storage/rows.h"

/* Bounds on the work for one list, when most of its surroundings are gone. */
#define MAX_CANDIDATES (2 * ANN_MAX_LINKS)
#define MAX_DETOURS 256

typedef struct Replacements
{
	AnnNodeId nodes[MAX_CANDIDATES];
	int count;
	AnnNodeId detours[MAX_DETOURS]; /* retired nodes to look through */
	int ndetours;
	uint64 maybe_seen[64]; /* a bit a hash, to spare most of the searches of both */
} Replacements;

static void
consider(Replacements *found, const AnnNodeSet *retired, AnnNodeId node)
{
	uint32 bit = murmurhash32(node) % (lengthof(found->maybe_seen) * 64);
	bool maybe_seen = (found->maybe_seen[bit / 64] >> (bit % 64)) & 1;
	bool is_detour = ann_nodeset_has(retired, node);
	AnnNodeId *nodes = is_detour ? found->detours : found->nodes;
	int *count = is_detour ? &found->ndetours : &found->count;

	if (*count == (is_detour ? MAX_DETOURS : MAX_CANDIDATES) ||
		(maybe_seen && ann_nodes_contain(nodes, *count, node)))
		return;
	found->maybe_seen[bit / 64] |= UINT64CONST(1) << (bit % 64);
	nodes[(*count)++] = node;
}

static bool
any_retired(const AnnLinks *links, const AnnNodeSet *retired)
{
	for (int i = 0; i < links->count; i++)
		if (ann_nodeset_has(retired, links->targets[i]))
			return true;
	return false;
}

static void
choose_again(AnnStore *store, int layer, AnnNodeId node, const AnnNodeSet *retired,
			 const AnnLinks *before, AnnLinks *after)
{
	int degree = ann_layer_degree(store, layer);
	Replacements found;
	int settled;
	int adjacent;

	found.count = found.ndetours = 0;
	memset(found.maybe_seen, 0, sizeof(found.maybe_seen));
	for (int i = 0; i < before->count; i++)
		if (before->targets[i] != node)
			consider(&found, retired, before->targets[i]);
	settled = found.count;
	adjacent = found.ndetours;

	/* Look through all the retired neighbours, and further only while there is little choice. */
	for (int i = 0; i < found.ndetours && found.count < (i < adjacent ? 8 : 2) * degree; i++)
	{
		AnnLinks links;

		ann_links_read(store, layer, found.detours[i], &links);
		for (int j = 0; j < links.count; j++)
			if (links.targets[j] != node)
				consider(&found, retired, links.targets[j]);
	}
	ann_choose_neighbours(store, layer, node, found.nodes, found.count, settled, after);
}

static void
heal_list(AnnStore *store, int layer, AnnNodeId node, const AnnNodeSet *retired)
{
	AnnLinks before;
	AnnLinks after;

	do
	{
		ann_vacuum_delay_point();
		ann_links_read(store, layer, node, &before);
		if (before.retired || !any_retired(&before, retired))
			return;
		choose_again(store, layer, node, retired, &before, &after);
	} while (!ann_links_write(store, layer, node, &before, &after));
}

/* A live node of the highest level that has one. */
static AnnNodeId
choose_entry(AnnStore *store)
{
	AnnNodeSet live;

	ann_nodes_list(store, ANN_NODE_LIVE, &live);
	for (int layer = ANN_MAX_LAYERS - 1; layer >= 0; layer--)
	{
		uint32 size = ann_layer_size(store->meta.counters.nodes, layer);

		for (uint32 position = 0; position < size; position++)
			if (ann_nodeset_has(&live, ann_layer_member(position, layer)))
				return ann_layer_member(position, layer);
	}
	return ANN_NO_NODE;
}

static void
mark_retired(AnnStore *store, int layer, AnnNodeId node)
{
	AnnLinks before;
	AnnLinks after;

	do
	{
		ann_vacuum_delay_point();
		ann_links_read(store, layer, node, &before);
		after = before;
		after.retired = true;
	} while (!before.retired && !ann_links_write(store, layer, node, &before, &after));
}

/*
 * Remove the edges to retired nodes.  An insert that is under way may still add
 * one; such an edge is useless but legal, as is any edge to a reused slot.
 */
void
ann_heal(AnnStore *store, const AnnNodeSet *retired)
{
	AnnNodeId entry;

	/* Only a node that has its row is ever made the entry point, so a lost race is fine. */
	ann_store_refresh(store);
	entry = store->meta.counters.entry;
	if (entry != ANN_NO_NODE && ann_nodeset_has(retired, entry))
		ann_store_swap_entry(store, entry, choose_entry(store));

	for (AnnNodeId node = ann_nodeset_next(retired, 0); node != ANN_NO_NODE;
		 node = ann_nodeset_next(retired, node + 1))
		for (int layer = ann_node_level(node); layer >= 0; layer--)
			mark_retired(store, layer, node);

	ann_store_refresh(store);
	for (int layer = ANN_MAX_LAYERS - 1; layer >= 0; layer--)
	{
		uint32 size = ann_layer_size(store->meta.counters.nodes, layer);

		for (uint32 position = 0; position < size; position++)
			heal_list(store, layer, ann_layer_member(position, layer), retired);
	}
}
