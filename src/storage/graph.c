/*
 * graph.c
 *	  The graph on an index's pages, as a search sees it.
 */
#include "postgres.h"

#include "storage/codes.h"
#include "storage/graph.h"
#include "storage/links.h"

typedef struct StoredGraph
{
	AnnGraph graph;
	AnnStore *store;
	AnnScorer fine;
	AnnScorer steering; /* if the index has steering codes */
} StoredGraph;

static inline AnnStore *
graph_store(AnnGraph *graph)
{
	return ((StoredGraph *) graph)->store;
}

static void
read_links(AnnGraph *graph, int layer, AnnNodeId node, AnnLinks *links)
{
	ann_links_read(graph_store(graph), layer, node, links);
}

static void
prefetch_links(AnnGraph *graph, int layer, AnnNodeId node)
{
	AnnStore *store = graph_store(graph);

	ann_array_prefetch(store, &store->links[layer], ann_layer_position(node, layer));
	if (graph->refine != NULL && layer == 0)
		ann_array_prefetch(store, &store->codes, node);
}

static bool
has_links(AnnGraph *graph, int layer, AnnNodeId node)
{
	AnnStore *store = graph_store(graph);
	const AnnArray *links = &store->links[layer];

	return ann_page_seems_cached(store, links->family,
								 ann_array_place(links, ann_layer_position(node, layer)).page);
}

static void
fetch_links(AnnGraph *graph, int layer, const AnnNodeId *nodes, int count)
{
	AnnStore *store = graph_store(graph);
	uint32 positions[ANN_MAX_FETCH] = {0};

	for (int i = 0; i < count; i++)
		positions[i] = ann_layer_position(nodes[i], layer);
	ann_array_fetch(store, &store->links[layer], positions, count);
	if (graph->refine != NULL && layer == 0 && !store->meta.shape.packed)
		ann_array_fetch(store, &store->codes, nodes, count);
}

static void
score_finely(AnnGraph *graph, const AnnNodeId *nodes, int count, AnnScore *scores)
{
	ann_score_nodes(&((StoredGraph *) graph)->fine, nodes, count, scores);
}

static void
score_roughly(AnnGraph *graph, const AnnNodeId *nodes, int count, AnnScore *scores)
{
	ann_score_nodes(&((StoredGraph *) graph)->steering, nodes, count, scores);
}

/* Distances are from "point".  Allocates in the current context. */
AnnGraph *
ann_stored_graph(AnnStore *store, const float *point, AnnProbePurpose purpose)
{
	StoredGraph *stored = palloc(sizeof(StoredGraph));

	stored->store = store;
	stored->graph = (AnnGraph){.read_links = read_links,
							   .prefetch_links = prefetch_links,
							   .has_links = has_links,
							   .fetch_links = fetch_links,
							   .score = score_finely,
							   .nodes = store->meta.counters.nodes,
							   .degree = store->meta.shape.degree};
	ann_scorer_init(&stored->fine, store, &store->codec, point, purpose);
	if (ann_store_steers(store))
	{
		stored->graph.score = score_roughly;
		stored->graph.refine = score_finely;
		ann_scorer_init(&stored->steering, store, &store->steering_codec, point, purpose);
	}
	return &stored->graph;
}
