/*
 * rotation.h
 *	  A seeded orthogonal map that spreads a vector evenly over its dimensions.
 */
#ifndef ANN_ROTATION_H
#define ANN_ROTATION_H

#include <stdint.h>

/*
 * Rounding moves a rotated vector by at most this share of its length: four
 * transforms of up to 13 stages and a scaling each, and one mixing step.
 */
#define ANN_ROTATION_ERROR (64 * 0x1p-24)

extern void ann_rotate(float *values, int dims, uint64_t seed);
extern void ann_unrotate(float *values, int dims, uint64_t seed);

#endif /* ANN_ROTATION_H */
