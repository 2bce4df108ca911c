/*
 * bits.h
 *	  Bit strings as points, and their Jaccard distance.
 */
#ifndef ANN_BITS_H
#define ANN_BITS_H

#include "simd/simd.h"

/* Writes 0 or 1 for each bit, the highest of a byte first. */
extern void ann_bits_to_floats(const uint8_t *bits, int count, float *floats);

static inline double
ann_jaccard_of(AnnJaccardCounts counts)
{
	/* This covers two strings with no bit set, which would be 0 / 0. */
	if (counts.both == 0)
		return 1;
	return 1 - (double) counts.both / (double) counts.either;
}

#endif /* ANN_BITS_H */
