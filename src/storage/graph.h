/*
 * graph.h
 *	  The graph on an index's pages, as a search sees it.
 */
#ifndef ANN_STORED_GRAPH_H
#define ANN_STORED_GRAPH_H

#include "graph/search.h"
#include "storage/codes.h"

typedef struct AnnStoredGraph
{
	AnnGraph graph;
	AnnScorer scorer;
} AnnStoredGraph;

extern AnnGraph *ann_stored_graph(AnnStore *store, const float *point, AnnProbePurpose purpose);

#endif /* ANN_STORED_GRAPH_H */
