/*
 * steer.h
 *	  Deciding, as a scan goes, where its candidates come from.
 */
#ifndef ANN_STEER_H
#define ANN_STEER_H

#include "index/candidates.h"
#include "index/scan.h"

typedef struct AnnSteering
{
	const AnnScanRequest *request;
	AnnCandidates *candidates;
	AnnSituation situation;
	AnnStrategy strategy; /* ANN_STRATEGY_AUTO before the first decision */
	bool approached;      /* situation.near_share was measured for the present filter */

	/* Nodes taken since the filter last changed, by whether they gave a row.  The scan counts. */
	uint64 fruitful;
	uint64 barren;

	/* The scan asks again once it has got through this many nodes, barren or not. */
	uint64 vouched;
} AnnSteering;

extern void ann_steer_init(AnnSteering *steering, const AnnScanRequest *request,
						   AnnCandidates *candidates);
extern void ann_steer(AnnSteering *steering, uint64 found, uint64 wanted);
extern void ann_steer_to_end(AnnSteering *steering);

#endif /* ANN_STEER_H */
