/*
 * sink.c
 *	  Turning a stream of TIDs into a set of nodes.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "filter/sink.h"
#include "miscadmin.h"

#define GROUPS 1024

/* Allocates in the current context. */
AnnTidSink *
ann_sink_create(AnnStore *store)
{
	AnnTidSink *sink = palloc0(sizeof(AnnTidSink));

	sink->store = store;
	sink->tids = palloc(ANN_TID_BATCH * sizeof(ItemPointerData));
	ann_nodeset_init(&sink->nodes, store->meta.counters.nodes);
	return sink;
}

static void
add_nodes(AnnTidSink *sink, const AnnNodeId *nodes, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (ann_node_is_list(nodes[i]))
			sink->lists[nodes[i] - ANN_LIST_NULL] = true;
		else if (nodes[i] != ANN_NO_NODE)
			sink->nnodes += ann_nodeset_add(&sink->nodes, nodes[i]);
	}
}

/* TIDs that share a page of the map share a group. */
static inline uint32
group_of(const ItemPointerData *tid)
{
	uint32 range = ItemPointerGetBlockNumberNoCheck(tid) / ANN_TIDMAP_BLOCKS;
	uint32 tile = (uint32) (tid->ip_posid - FirstOffsetNumber) / ANN_TIDMAP_OFFSETS;

	return (range + tile * 27) % GROUPS;
}

/* An index lists TIDs in its own order, in which each would take a page of the map to itself. */
void
ann_sink_flush(AnnTidSink *sink)
{
	uint16 starts[GROUPS + 1] = {0};
	uint16 groups[ANN_TID_BATCH];
	ItemPointerData grouped[ANN_TID_BATCH];
	AnnNodeId nodes[ANN_TID_BATCH];

	for (int i = 0; i < sink->ntids; i++)
	{
		groups[i] = group_of(&sink->tids[i]);
		starts[groups[i] + 1]++;
	}
	for (int i = 1; i < GROUPS; i++)
		starts[i] += starts[i - 1];
	for (int i = 0; i < sink->ntids; i++)
		grouped[starts[groups[i]]++] = sink->tids[i];

	ann_tidmap_find(sink->store, grouped, sink->ntids, nodes);
	add_nodes(sink, nodes, sink->ntids);
	sink->ntids = 0;
}

void
ann_sink_add_block(AnnTidSink *sink, BlockNumber block)
{
	AnnNodeId nodes[MaxHeapTuplesPerPage];

	CHECK_FOR_INTERRUPTS();
	add_nodes(sink, nodes, ann_tidmap_find_block(sink->store, &sink->tiles, block, nodes));
}
