/*
 * measure.h
 *	  Link distances among a few codes, whatever their epochs.
 */
#ifndef ANN_MEASURE_H
#define ANN_MEASURE_H

#include "storage/codes.h"

typedef struct AnnMeasuredCodes
{
	AnnStore *store;
	const AnnCodeHeader **codes; /* by handle; the caller fills these in */
	float **points;              /* decoded only to compare codes of different epochs */
	int decoded_end;             /* no later handle has a point */
} AnnMeasuredCodes;

/* All that it allocates, now or later, is in the current context. */
extern void ann_measure_begin(AnnMeasuredCodes *measured, AnnStore *store, int room);

/* Must be called before a handle is given another code. */
extern void ann_measure_forget(AnnMeasuredCodes *measured);

extern void ann_measure_end(AnnMeasuredCodes *measured);

/* An AnnMeasure. */
extern void ann_measure_codes(void *arg, uint32 from, const uint32 *to, int count,
							  float *distances);

#endif /* ANN_MEASURE_H */
