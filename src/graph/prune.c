/*
 * prune.c
 *	  The rule that chooses a node's edges among its candidates.
 *
 * An edge p->v is not needed if p has a shorter edge to some w with
 * alpha * d(w, v) <= d(p, v).  With alpha = 1 that is HNSW's heuristic, and
 * with more it is Vamana's.  The edges that HNSW would keep are chosen first,
 * so that a dense neighbourhood cannot crowd out the long ones.
 */
#include "postgres.h"

#include <math.h>

#include "graph/prune.h"

/* In "nearest", marks a candidate that is an edge by now. */
#define CHOSEN (-1.0f)

#define ST_SORT sort_candidates
#define ST_ELEMENT_TYPE AnnCandidate
#define ST_COMPARE(a, b)                                                                           \
	((a)->distance != (b)->distance ? ((a)->distance < (b)->distance ? -1 : 1)                     \
									: ((a)->node > (b)->node) - ((a)->node < (b)->node))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/*
 * Write at most "degree" of the candidates, which must be distinct, to "chosen"
 * and return their number.  The candidates are left sorted by distance.
 */
int
ann_prune(AnnCandidate *candidates, int count, int degree, float alpha,
		  AnnPairDistance pair_distance, void *arg, AnnNodeId *chosen)
{
	const AnnCandidate *edges[ANN_MAX_LINKS];
	int nedges = 0;
	float factor = 1.0f;

	Assert(degree <= ANN_MAX_LINKS);

	sort_candidates(candidates, count);
	for (int i = 0; i < count; i++)
	{
		candidates[i].compared = 0;
		candidates[i].nearest = INFINITY;
	}

	for (;;)
	{
		for (AnnCandidate *v = candidates; v < candidates + count && nedges < degree; v++)
		{
			if (v->nearest == CHOSEN)
				continue;

			/* Comparing stops at the first detour, and resumes in the next round. */
			while (factor * v->nearest > v->distance && v->compared < nedges)
			{
				const AnnCandidate *w = edges[v->compared++];

				if (w < v && !(w->settled && v->settled))
				{
					float detour = pair_distance(arg, w, v);

					v->nearest = Min(v->nearest, detour);
				}
			}
			if (factor * v->nearest > v->distance)
			{
				v->nearest = CHOSEN;
				chosen[nedges] = v->node;
				edges[nedges++] = v;
			}
		}
		if (factor >= alpha)
			return nedges;
		factor = alpha;
	}
}
