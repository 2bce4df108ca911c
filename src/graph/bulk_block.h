/*
 * bulk_block.h
 *	  Squared distances from many points to a block of points, by matrix product.
 */
#ifndef ANN_BULK_BLOCK_H
#define ANN_BULK_BLOCK_H

#include "simd/simd.h"

/* Numbered points, in a space where the graph's distance is Euclidean. */
typedef struct AnnPoints
{
	int dims;

	/* Returns the point, which may be written to "scratch". */
	const float *(*get)(void *arg, uint32 number, float *scratch);
	void *arg;

	/* If not NULL, told of a point a little before it is needed. */
	void (*prefetch)(void *arg, uint32 number);

	/*
	 * If there is an origin, points may be kept as origin + scale * bytes.  This returns
	 * those bytes, valid until the next call, or NULL for a point that is not.
	 */
	const float *origin;
	const int8 *(*get_bytes)(void *arg, uint32 number, float *scale);
} AnnPoints;

#define ANN_BLOCK_MAX_COLUMNS ANN_ROW_COLUMNS

/* Points relative to a block's mean, in the few bits that the product takes. */
typedef struct AnnRounded
{
	int8 *values;
	float *scales;
	float *squares;
} AnnRounded;

typedef struct AnnBlock
{
	int dims;
	int capacity;
	int count;
	float *points; /* the columns, which the caller writes */
	float *mean;

	/* private */
	const float *origin; /* which the mean has been replaced by, or NULL */
	int stride;
	AnnRounded columns;
	AnnRounded rows;
	void *packed;
	int32 *dots;
	float *scratch;
} AnnBlock;

/* One row's distances to every column. */
typedef struct AnnBlockRow
{
	int index; /* among the rows given */
	int nearest;
	float distances[ANN_BLOCK_MAX_COLUMNS] pg_attribute_aligned(64);
} AnnBlockRow;

typedef void (*AnnBlockVisitor)(void *arg, const AnnBlockRow *row);

/* For rows that are not among the columns. */
#define ANN_BLOCK_FOREIGN PG_UINT32_MAX

static inline float *
ann_block_point(const AnnBlock *block, int column)
{
	return block->points + (size_t) column * block->dims;
}

extern void ann_block_init(AnnBlock *block, int dims);
extern void ann_block_prepare(AnnBlock *block, int count, const float *origin);
extern void ann_block_compare(AnnBlock *block, const AnnPoints *points, const uint32 *rows,
							  int nrows, uint32 first_column, AnnBlockVisitor visitor, void *arg);
extern void ann_points_copy(const AnnPoints *points, uint32 number, float *point);
extern void ann_points_mean(const AnnPoints *points, const uint32 *numbers, int count, float *mean);

#endif /* ANN_BULK_BLOCK_H */
