/*
 * encoder.h
 *	  Encoding points in cluster order, with centres added where they are needed.
 */
#ifndef ANN_ENCODER_H
#define ANN_ENCODER_H

#include "storage/store.h"

typedef struct AnnEncoder
{
	AnnStore *store;
	double centres_per_point;
	double allowance; /* how many more centres it may add */
	const float *const *cell;
	int cell_size;
	uint16 epoch;
	float tolerance;
	float *scratch;
} AnnEncoder;

/* Makes the mean of the points the first centre. */
extern void ann_encoder_start_index(AnnStore *store, const float *const *points, int count);

/* "points" counts those of the whole table. */
extern void ann_encoder_init(AnnEncoder *encoder, AnnStore *store, double points);

/* The cell's points must then be encoded in order. */
extern void ann_encoder_begin_cell(AnnEncoder *encoder, const float *const *points, int count);
extern void ann_encoder_encode(AnnEncoder *encoder, int index, AnnCodeHeader *code);

#endif /* ANN_ENCODER_H */
