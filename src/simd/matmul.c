/*
 * matmul.c
 *	  Packing of matrices, and the cutting of a product into tiles.
 */
#include <string.h>

#include "simd/matmul.h"

/* Rows that pass by a panel while it is in cache; a multiple of every tile's height. */
#define BAND_ROWS 96

/* Of a row, so many are added up at a time. */
#define SUM_BYTES 4096

static inline int
smaller(int a, int b)
{
	return a < b ? a : b;
}

/* Adds ANN_PANEL_BIAS to each of four bytes, with no carry between them. */
static inline uint32_t
add_bias(uint32_t bytes)
{
	return (bytes & 0x3F3F3F3F) ^ 0x20202020;
}

void
ann_matmul_pack(const int8_t *b, int b_rows, int stride, void *packed)
{
	size_t whole_panels = (size_t) (b_rows - b_rows % ANN_PANEL_ROWS) * stride;

	memset((char *) packed + whole_panels, 0,
		   ann_matmul_packed_size(b_rows, stride) - whole_panels);

	for (int first = 0; first < b_rows; first += ANN_PANEL_ROWS)
	{
		int rows = smaller(b_rows - first, ANN_PANEL_ROWS);

		for (size_t dim = 0; dim < (size_t) stride; dim += 4)
		{
			const int8_t *from = b + (size_t) first * stride + dim;
			char *to = (char *) packed + (size_t) first * stride + dim * ANN_PANEL_ROWS;

			for (int row = 0; row < rows; row++, from += stride, to += 4)
			{
				uint32_t bytes;

				memcpy(&bytes, from, 4);
				bytes = add_bias(bytes);
				memcpy(to, &bytes, 4);
			}
		}
	}
}

/* Adds the sum of each row, times -ANN_PANEL_BIAS, to "start". */
static void
cancel_bias(const int8_t *a, int count, int stride, int32_t *start)
{
	int8_t biases[SUM_BYTES];

	memset(biases, -ANN_PANEL_BIAS, smaller(stride, SUM_BYTES));
	for (int first = 0; first < stride; first += SUM_BYTES)
	{
		const int8_t *parts[BAND_ROWS];
		int32_t sums[BAND_ROWS];

		parts[0] = a + first;
		for (int i = 1; i < count; i++)
			parts[i] = parts[i - 1] + stride;
		ann_kernels.int8_dots(biases, parts, smaller(stride - first, SUM_BYTES), count, sums);
		for (int i = 0; i < count; i++)
			start[i] += sums[i];
	}
}

static void
multiply_band(const AnnTile *tile, const int8_t *a, int a_rows, const int8_t *packed, int b_rows,
			  int stride, int32_t *out, size_t out_stride)
{
	const int8_t *rows[BAND_ROWS + ANN_TILE_MAX_ROWS];
	int32_t start[BAND_ROWS + ANN_TILE_MAX_ROWS] = {0};
	int32_t overhang[ANN_TILE_MAX_ROWS][ANN_MATMUL_GROUP];

	/* A tile that hangs over the last row reads the first again. */
	for (int i = 0; i < a_rows + tile->rows; i++)
		rows[i] = i < a_rows ? a + (size_t) i * stride : a;
	cancel_bias(a, a_rows, stride, start);

	for (int j = 0; j < b_rows; j += tile->columns)
	{
		const int8_t *panels = packed + (size_t) j * stride;
		int width = smaller(b_rows - j, tile->columns);

		for (int i = 0; i < a_rows; i += tile->rows)
		{
			int height = smaller(a_rows - i, tile->rows);
			int32_t *corner = out + i * out_stride + j;

			if (width == tile->columns && height == tile->rows)
			{
				tile->multiply(rows + i, start + i, panels, stride, corner, out_stride);
				continue;
			}
			tile->multiply(rows + i, start + i, panels, stride, (int32_t *) overhang,
						   ANN_MATMUL_GROUP);
			for (int row = 0; row < height; row++)
				memcpy(corner + row * out_stride, overhang[row], width * sizeof(int32_t));
		}
	}
}

void
ann_matmul_by_tiles(const AnnTile *tile, const int8_t *a, int a_rows, const int8_t *packed,
					int b_rows, int stride, int32_t *out, int out_stride)
{
	for (int i = 0; i < a_rows; i += BAND_ROWS)
		multiply_band(tile, a + (size_t) i * stride, smaller(a_rows - i, BAND_ROWS), packed, b_rows,
					  stride, out + (size_t) i * out_stride, out_stride);
}
