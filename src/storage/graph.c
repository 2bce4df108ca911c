/*
 * graph.c
 *	  The graph on an index's pages, as a search sees it.
 */
#include "postgres.h"

#include "storage/graph.h"
#include "storage/links.h"

static inline AnnScorer *
graph_scorer(AnnGraph *graph)
{
	return &((AnnStoredGraph *) graph)->scorer;
}

static void
read_links(AnnGraph *graph, int layer, AnnNodeId node, AnnLinks *links)
{
	ann_links_read(graph_scorer(graph)->store, layer, node, links);
}

static void
prefetch_links(AnnGraph *graph, int layer, AnnNodeId node)
{
	ann_links_prefetch(graph_scorer(graph)->store, layer, node);
}

static void
score(AnnGraph *graph, const AnnNodeId *nodes, int count, AnnScore *scores)
{
	ann_score_nodes(graph_scorer(graph), nodes, count, scores);
}

/* Distances are from "point".  Allocates in the current context. */
AnnGraph *
ann_stored_graph(AnnStore *store, const float *point, AnnProbePurpose purpose)
{
	AnnStoredGraph *stored = palloc(sizeof(AnnStoredGraph));

	stored->graph = (AnnGraph){read_links, prefetch_links, score, store->meta.counters.nodes,
							   store->meta.shape.degree};
	ann_scorer_init(&stored->scorer, store, point, purpose);
	return &stored->graph;
}
