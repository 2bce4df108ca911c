/*
 * search.h
 *	  A beam search that can be resumed with a wider beam.
 */
#ifndef ANN_SEARCH_H
#define ANN_SEARCH_H

#include "graph/heap.h"
#include "graph/nodeset.h"
#include "quant/codec.h"

/* A graph as one query sees it. */
typedef struct AnnGraph AnnGraph;
struct AnnGraph
{
	void (*read_links)(AnnGraph *graph, int layer, AnnNodeId node, AnnLinks *links);
	void (*prefetch_links)(AnnGraph *graph, int layer, AnnNodeId node);

	/* Whether a list can be had without I/O, and reading several that cannot together. */
	bool (*has_links)(AnnGraph *graph, int layer, AnnNodeId node);
	void (*fetch_links)(AnnGraph *graph, int layer, const AnnNodeId *nodes, int count);

	/*
	 * If "refine" is set, "score" only decides which node is next.  In layer 0, a
	 * node is then scored again before it is expanded, and is no result until then.
	 */
	void (*score)(AnnGraph *graph, const AnnNodeId *nodes, int count, AnnScore *scores);
	void (*refine)(AnnGraph *graph, const AnnNodeId *nodes, int count, AnnScore *scores);

	uint32 nodes; /* about how many there are */
	int degree;
};

/* Nodes that fail are bridges, and never results. */
typedef struct AnnNodeFilter AnnNodeFilter;
struct AnnNodeFilter
{
	/* Sets passes[i] to 0 or 1. */
	void (*test)(AnnNodeFilter *filter, const AnnNodeId *nodes, int count, uint8 *passes);

	/* A test may read a page, so a walk leaves it until the node's turn has come. */
	bool is_slow;
};

typedef struct AnnScored
{
	AnnNodeId node;
	AnnScore score;
	bool passes;
	bool untested; /* and does not pass until it is */
	bool rough;    /* awaits refinement */
	bool expanded;
} AnnScored;

typedef struct AnnSearch
{
	AnnGraph *graph;
	AnnNodeFilter *filter; /* or NULL */
	int layer;

	/*
	 * ACORN: score only passing nodes, and reach them through failing ones.  Where
	 * they are sparse, that loses its way.  So, unlike in the paper, a sample of the
	 * failing nodes is scored and expanded too, as stepping stones.
	 */
	bool two_hop;
	uint32 stones;      /* so many of all 2^32 ids are one */
	AnnNodeSet bridges; /* failing nodes whose edges were read */
	AnnNodeSet in_hop;  /* empty between hops */

	AnnNodeTally met;  /* how many edges have led to each node */
	AnnScored *scored; /* every node met, in order of discovery */
	uint32 nscored;
	uint32 capacity;
	uint32 *listed; /* positions in "scored"; lasts until the next list or run */
	uint32 hops;    /* lists read */

	/* Both rank positions in "scored". */
	AnnHeap frontier;
	AnnHeap best;
	uint32 best_rank; /* that "best" is up to date for, or 0 */
} AnnSearch;

/*
 * A search runs until it has expanded every node that is within "stretch" times
 * the distance of the rank-th best, counting distances from "origin".  With a
 * stretch of 1, that is HNSW's beam.  Nodes up to "reach" are within the stretch
 * too.  It expands at most "max_stretched" nodes that are outside the beam.
 *
 * A node that awaits refinement may be nearer than it seems.  It is refined if it
 * would be within the stretch at one standard error nearer, or within the beam at
 * "doubt" of them.
 */
typedef struct AnnSearchGoal
{
	uint32 rank;
	float stretch;
	float origin;
	float doubt;
	AnnRanked reach; /* or 0 */
	uint32 max_stretched;
	uint32 max_scored;
} AnnSearchGoal;

typedef enum AnnSearchOutcome
{
	ANN_SEARCH_REACHED,
	ANN_SEARCH_STARVED, /* fewer than "rank" passing nodes can be reached */
	ANN_SEARCH_TOO_COSTLY
} AnnSearchOutcome;

static inline AnnSearchGoal
ann_beam(uint32 width)
{
	return (AnnSearchGoal){.rank = width, .stretch = 1.0f, .max_scored = PG_UINT32_MAX};
}

/* Multiplying by the golden ratio spreads the stones evenly over any run of ids. */
static inline bool
ann_search_is_stone(const AnnSearch *search, AnnNodeId node)
{
	return node * 0x9E3779B9U < search->stones;
}

/* Whether a node was expanded as a member of the beam, and not only looked through. */
static inline bool
ann_search_followed(const AnnSearch *search, const AnnScored *scored)
{
	if (!search->two_hop)
		return scored->expanded;
	return scored->expanded & (scored->passes | ann_search_is_stone(search, scored->node));
}

static inline void
ann_search_test(const AnnSearch *search, const AnnNodeId *nodes, int count, uint8 *passes)
{
	if (search->filter != NULL)
		search->filter->test(search->filter, nodes, count, passes);
	else
		memset(passes, 1, count);
}

/* Returns whether the node is new to the search. */
static inline bool
ann_search_meet(AnnSearch *search, AnnNodeId node)
{
	return ann_tally_add(&search->met, node) == 0;
}

/* Whether a node may be among the results, as it is scored now. */
static inline bool
ann_search_ranks(const AnnSearch *search, const AnnScored *scored)
{
	return scored->passes & (!scored->rough | (search->layer > 0));
}

extern void ann_search_begin(AnnSearch *search, AnnGraph *graph, AnnNodeId entry);
extern void ann_search_descend(AnnSearch *search, int layer);
extern void ann_search_set_filter(AnnSearch *search, AnnNodeFilter *filter, bool two_hop,
								  uint32 sample);
extern uint32 ann_search_list_within(AnnSearch *search, float key);
extern AnnSearchOutcome ann_search_run(AnnSearch *search, AnnSearchGoal goal);
extern AnnRanked ann_search_reach(AnnSearch *search, const AnnSearchGoal *goal, uint32 count);
extern int ann_search_best(AnnSearch *search, int room, AnnNodeId *best);

/* settle.c */
extern AnnSearchOutcome ann_search_settle(AnnSearch *search, AnnSearchGoal goal, float effort);

#endif /* ANN_SEARCH_H */
