/*
 * sink.h
 *	  Turning a stream of TIDs into a set of nodes.
 */
#ifndef ANN_SINK_H
#define ANN_SINK_H

#include "graph/nodeset.h"
#include "storage/tidmap.h"

/* TIDs that are mapped to nodes together. */
#define ANN_TID_BATCH 8192

typedef struct AnnTidSink
{
	AnnStore *store;
	AnnNodeSet nodes;
	uint32 nnodes;
	bool lists[ANN_LISTS];

	ItemPointerData *tids; /* that are not mapped yet */
	int ntids;
	AnnTidMapTiles tiles;
} AnnTidSink;

extern AnnTidSink *ann_sink_create(AnnStore *store);
extern void ann_sink_flush(AnnTidSink *sink);
extern void ann_sink_add_block(AnnTidSink *sink, BlockNumber block);

static inline void
ann_sink_add(AnnTidSink *sink, BlockNumber block, OffsetNumber offset)
{
	ItemPointerSet(&sink->tids[sink->ntids], block, offset);
	if (++sink->ntids == ANN_TID_BATCH)
		ann_sink_flush(sink);
}

#endif /* ANN_SINK_H */
