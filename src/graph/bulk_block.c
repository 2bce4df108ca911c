/*
 * bulk_block.c
 *	  Squared distances from many points to a block of points, by matrix product.
 *
 * Both sides are taken relative to the block's own mean and rounded to a few
 * bits, so the error is small beside the block's radius wherever the block lies.
 * Where the points' own origin is about as near, it serves instead, which spares
 * decoding them.  Distances that are small beside the error are computed again in
 * floats.
 */
#include "postgres.h"

#include <math.h>

#include "graph/bulk_block.h"
#include "miscadmin.h"

/* Rows multiplied at a time; a multiple of every kernel's tile height. */
#define BAND_ROWS 48

/* A block's points take no more than this, however many dimensions they have. */
#define BLOCK_BYTES (2 * 1024 * 1024)

/* A residual below this is rounded to zero, since its scale could overflow. */
#define SMALLEST_VALUE 1e-30F

/* The mean serves only as a nearby origin, so it is taken over no more points than this. */
#define MEAN_POINTS 24

/* An origin serves in its place if no farther than this from it, in squares of the block's radius.
 */
#define ORIGIN_REACH 4

/* From a byte's range to that of ANN_MATMUL_MAX, in 256ths. */
#define NARROWING 63

/* Points that are rounded together, and so how far ahead they are prefetched. */
#define GROUP_ROWS 4

/* A register that straddles two cache lines costs double to load, and more to store. */
static void *
aligned_zeroes(size_t size)
{
	return (void *) CACHELINEALIGN(palloc0(size + PG_CACHE_LINE_SIZE));
}

static void
init_rounded(AnnRounded *rounded, int capacity, int stride)
{
	rounded->values = aligned_zeroes((size_t) capacity * stride);
	rounded->scales = aligned_zeroes(capacity * sizeof(float));
	rounded->squares = aligned_zeroes(capacity * sizeof(float));
}

void
ann_block_init(AnnBlock *block, int dims)
{
	block->dims = dims;
	block->capacity = Min(ANN_BLOCK_MAX_COLUMNS, BLOCK_BYTES / (dims * (int) sizeof(float)));
	block->count = 0;
	block->points = aligned_zeroes((size_t) block->capacity * dims * sizeof(float));
	block->mean = aligned_zeroes(dims * sizeof(float));
	block->stride = (int) TYPEALIGN(ANN_MATMUL_STRIDE_UNIT, dims);
	init_rounded(&block->columns, block->capacity, block->stride);
	init_rounded(&block->rows, BAND_ROWS, block->stride);
	block->packed = aligned_zeroes(ann_matmul_packed_size(block->capacity, block->stride));
	block->dots = aligned_zeroes(sizeof(int32) * BAND_ROWS * ANN_BLOCK_MAX_COLUMNS);
	block->scratch = aligned_zeroes(sizeof(float) * GROUP_ROWS * dims);
}

void
ann_points_copy(const AnnPoints *points, uint32 number, float *point)
{
	const float *source = points->get(points->arg, number, point);

	if (source != point)
		memcpy(point, source, points->dims * sizeof(float));
}

/* A running mean, unlike a sum, keeps its precision far from the origin. */
static void
add_to_mean(float *restrict mean, const float *restrict point, int count, int dims)
{
	float weight = 1.0F / (float) count;

	for (int i = 0; i < dims; i++)
		mean[i] += weight * (point[i] - mean[i]);
}

void
ann_points_mean(const AnnPoints *points, const uint32 *numbers, int count, float *mean)
{
	float *scratch = palloc(points->dims * sizeof(float));

	ann_points_copy(points, numbers[0], mean);
	for (int i = 1; i < count; i++)
		add_to_mean(mean, points->get(points->arg, numbers[i], scratch), i + 1, points->dims);
	pfree(scratch);
}

/* Each step waits for the one before, so a few points take each together. */
static inline void
round_group(const AnnBlock *block, const float *const *points, int count, const AnnRounded *rounded,
			int first)
{
	int8 *values = rounded->values + (size_t) first * block->stride;
	float *scales = rounded->scales + first;
	size_t stride = block->stride;

	for (int i = 0; i < count; i++)
	{
		float largest = ann_kernels.max_abs(points[i], block->mean, block->dims);

		scales[i] = Max(largest, SMALLEST_VALUE) / ANN_MATMUL_MAX;
	}
	for (int i = 0; i < count; i++)
		ann_kernels.round_to_int8(points[i], block->mean, 1 / scales[i], ANN_MATMUL_MAX,
								  values + i * stride, block->dims);
}

static void
add_squares(const AnnBlock *block, const AnnRounded *rounded, int count)
{
	for (int i = 0; i < count; i++)
	{
		const int8 *values = rounded->values + (size_t) i * block->stride;
		float square = (float) ann_kernels.int8_dot(values, values, block->stride);

		rounded->squares[i] = rounded->scales[i] * square * rounded->scales[i];
	}
}

/* Returns false unless the point is kept as bytes from the block's origin. */
static bool
narrow_row(const AnnBlock *block, const AnnPoints *points, uint32 number, int row)
{
	int8 *restrict values = block->rows.values + (size_t) row * block->stride;
	int dims = block->dims;
	float scale;
	const int8 *restrict bytes = points->get_bytes(points->arg, number, &scale);

	if (bytes == NULL)
		return false;
	for (int i = 0; i < dims; i++)
		values[i] = (int8) ((int16) (bytes[i] * NARROWING + 128) >> 8);
	block->rows.scales[row] = scale * 256 / NARROWING;
	return true;
}

/* Round the first "count" of the rows.  "left" counts those after them too. */
static void
round_rows(AnnBlock *block, const AnnPoints *points, const uint32 *rows, int count, int left)
{
	Assert(block->origin == NULL || block->origin == points->origin);
	for (int first = 0; first < count; first += GROUP_ROWS)
	{
		int size = Min(GROUP_ROWS, count - first);
		const float *group[GROUP_ROWS];
		bool narrowed = block->origin != NULL;

		for (int i = first; i < first + size; i++)
		{
			if (points->prefetch != NULL && i + GROUP_ROWS < left)
				points->prefetch(points->arg, rows[i + GROUP_ROWS]);
			narrowed = narrowed && narrow_row(block, points, rows[i], i);
		}
		if (narrowed)
			continue;

		for (int i = 0; i < size; i++)
			group[i] = points->get(points->arg, rows[first + i],
								   block->scratch + (size_t) i * block->dims);
		round_group(block, group, size, &block->rows, first);
	}
	add_squares(block, &block->rows, count);
}

static void
choose_mean(AnnBlock *block, const float *origin)
{
	int sampled = Min(block->count, MEAN_POINTS);
	int dims = block->dims;
	float radius = 0;

	memcpy(block->mean, block->points, dims * sizeof(float));
	for (int i = 1; i < sampled; i++)
		add_to_mean(block->mean, ann_block_point(block, i * block->count / sampled), i + 1, dims);

	block->origin = NULL;
	if (origin == NULL)
		return;
	for (int i = 0; i < sampled; i++)
		radius += ann_kernels.l2_squared(ann_block_point(block, i * block->count / sampled),
										 block->mean, dims) /
				  (float) sampled;
	if (ann_kernels.l2_squared(origin, block->mean, dims) <= ORIGIN_REACH * radius)
	{
		block->origin = origin;
		memcpy(block->mean, origin, dims * sizeof(float));
	}
}

/* Make the first "count" of the block's points its columns, for rows with this origin or none. */
void
ann_block_prepare(AnnBlock *block, int count, const float *origin)
{
	Assert(count > 0 && count <= block->capacity);
	block->count = count;
	choose_mean(block, origin);
	for (int first = 0; first < count; first += GROUP_ROWS)
	{
		int size = Min(GROUP_ROWS, count - first);
		const float *group[GROUP_ROWS];

		for (int i = 0; i < size; i++)
			group[i] = ann_block_point(block, first + i);
		round_group(block, group, size, &block->columns, first);
	}
	add_squares(block, &block->columns, count);
	ann_matmul_pack(block->columns.values, count, block->stride, block->packed);
}

static inline void
estimate_row(const AnnBlock *block, int index, AnnBlockRow *row)
{
	row->nearest = ann_kernels.row_distances(
		block->dots + (size_t) index * ANN_BLOCK_MAX_COLUMNS, block->columns.scales,
		block->columns.squares, -2 * block->rows.scales[index], block->rows.squares[index],
		row->distances, block->count);
}

/*
 * The share of a row's own square below which an estimate is not to be trusted.
 * Rounding errors average out less in few dimensions.
 */
static float
blur_of(int dims)
{
	return Max(0.02F, Min(0.25F, 0.5F / (float) dims));
}

static void
sharpen_row(const AnnBlock *block, const float *point, float limit, AnnBlockRow *row)
{
	int32 least = PG_INT32_MAX;

	for (int i = 0; i < block->count; i++)
	{
		if (row->distances[i] < limit)
			row->distances[i] =
				ann_kernels.l2_squared(point, ann_block_point(block, i), block->dims);
		least = Min(least, ann_column_key(row->distances[i], i));
	}
	row->nearest = least % ANN_ROW_COLUMNS;
}

/*
 * Show the visitor each row's distances.  Unless the block has an origin, they
 * depend on no other row.  If the columns are the points numbered from
 * "first_column" on, a row is infinitely far from itself.
 */
void
ann_block_compare(AnnBlock *block, const AnnPoints *points, const uint32 *rows, int nrows,
				  uint32 first_column, AnnBlockVisitor visitor, void *arg)
{
	float blur = blur_of(block->dims);
	AnnBlockRow row;

	for (int first = 0; first < nrows; first += BAND_ROWS)
	{
		int height = Min(BAND_ROWS, nrows - first);

		CHECK_FOR_INTERRUPTS();
		round_rows(block, points, rows + first, height, nrows - first);
		ann_kernels.matmul(block->rows.values, height, block->packed, block->count, block->stride,
						   block->dots, ANN_BLOCK_MAX_COLUMNS);

		for (int i = 0; i < height; i++)
		{
			uint32 number = rows[first + i];
			float limit = blur * block->rows.squares[i];

			if (number >= first_column && number - first_column < (uint32) block->count)
			{
				float *own = &block->columns.squares[number - first_column];
				float square = *own;

				*own = INFINITY;
				estimate_row(block, i, &row);
				*own = square;
			}
			else
				estimate_row(block, i, &row);

			if (row.distances[row.nearest] < limit)
				sharpen_row(block, points->get(points->arg, number, block->scratch), 2 * limit,
							&row);
			row.index = first + i;
			visitor(arg, &row);
		}
	}
}
