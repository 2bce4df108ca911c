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

#define ST_SORT sort_candidates
#define ST_ELEMENT_TYPE AnnCandidate
#define ST_COMPARE(a, b)                                                                           \
	((a)->distance != (b)->distance ? ((a)->distance < (b)->distance ? -1 : 1)                     \
									: ((a)->node > (b)->node) - ((a)->node < (b)->node))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Candidates that are measured at a time. */
#define BATCH 64

/* A candidate that is neither chosen yet nor ruled out under alpha. */
typedef struct Open
{
	const AnnCandidate *candidate;
	float distance;
	float detour; /* least distance to a chosen one that is closer to the node */
} Open;

typedef struct Pruning
{
	Open *open; /* nearest first */
	int nopen;
	float alpha;
	AnnMeasure measure;
	void *arg;
} Pruning;

static inline void
note_detours(const Pruning *pruning, const AnnCandidate *edge, Open *open, int count)
{
	uint32 handles[BATCH];
	uint8 places[BATCH];
	float detours[BATCH];
	int asked = 0;

	for (int i = 0; i < count; i++)
	{
		handles[asked] = open[i].candidate->handle;
		places[asked] = i;
		asked += !(edge->settled & open[i].candidate->settled);
	}
	if (asked == 0)
		return;
	pruning->measure(pruning->arg, edge->handle, handles, asked, detours);
	for (int i = 0; i < asked; i++)
		open[places[i]].detour = Min(open[places[i]].detour, detours[i]);
}

/*
 * Take the open candidate at "place" as an edge, and close those beyond it that
 * it rules out.  No branch depends on a distance, which no CPU could predict.
 */
static void
take_edge(Pruning *pruning, int place)
{
	Open *open = pruning->open;
	int nopen = pruning->nopen;
	float alpha = pruning->alpha;
	int kept = place;

	for (int first = place + 1; first < nopen; first += BATCH)
		note_detours(pruning, open[place].candidate, open + first, Min(BATCH, nopen - first));
	for (int i = place + 1; i < nopen; i++)
	{
		bool stays = alpha * open[i].detour > open[i].distance;

		open[kept] = open[i];
		kept += stays;
	}
	pruning->nopen = kept;
}

/*
 * Write at most "degree" of the candidates, which must be distinct, to "chosen"
 * and return their number.  The candidates are left sorted by distance.
 */
int
ann_prune(AnnCandidate *candidates, int count, int degree, float alpha, AnnMeasure measure,
		  void *arg, AnnNodeId *chosen)
{
	Pruning pruning = {palloc(count * sizeof(Open)), count, alpha, measure, arg};
	const float factors[] = {1, alpha};
	int nedges = 0;

	Assert(degree <= ANN_MAX_LINKS && alpha >= 1);

	sort_candidates(candidates, count);
	for (int i = 0; i < count; i++)
		pruning.open[i] = (Open){&candidates[i], candidates[i].distance, INFINITY};

	for (int round = 0; round < lengthof(factors); round++)
		for (int place = 0; place < pruning.nopen && nedges < degree;)
		{
			const Open *next = &pruning.open[place];

			if (factors[round] * next->detour > next->distance)
			{
				chosen[nedges++] = next->candidate->node;
				take_edge(&pruning, place);
			}
			else
				place++;
		}
	pfree(pruning.open);
	return nedges;
}
