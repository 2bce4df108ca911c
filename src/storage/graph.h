/*
 * graph.h
 *	  The graph on an index's pages, as a search sees it.
 */
#ifndef ANN_STORED_GRAPH_H
#define ANN_STORED_GRAPH_H

#include "graph/search.h"
#include "storage/codes.h"

extern AnnGraph *ann_stored_graph(AnnStore *store, const float *point, AnnProbePurpose purpose);

#endif /* ANN_STORED_GRAPH_H */
