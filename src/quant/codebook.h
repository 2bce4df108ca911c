/*
 * codebook.h
 *	  The layout of a pq codebook, and what codec.c needs of pq.c.
 *
 * A codebook is the floats of a centre, an AnnCodebookInfo, and each subspace's
 * centroids as simd.h lays them out, with zeros to fill an odd width.  The first
 * dims % subvectors subspaces are one dimension wider than the others.
 *
 * Centroids describe the direction of a residual, and a code keeps its length.
 * Under inner product the centre is zero, so that this is the point's length,
 * which link distances need.
 */
#ifndef ANN_CODEBOOK_H
#define ANN_CODEBOOK_H

#include "quant/quantizer.h"
#include "simd/simd.h"

#define ANN_SUBSPACE_MAX_DIMS (2 * ANN_CENTROID_MAX_PAIRS)

typedef struct AnnCodebookInfo
{
	float units;      /* of the centroids, in a length of one */
	float error_dims; /* see AnnQueryFacts */
	uint32_t rotated; /* a seeded codebook needs bell curves; training profits from structure */
} AnnCodebookInfo;

typedef struct AnnSubspace
{
	int first; /* dimension */
	int width;
	int pairs;
	int offset; /* of its centroids in the codebook, in bytes */
} AnnSubspace;

static inline AnnCodebookInfo *
ann_codebook_info(int dims, const float *codebook)
{
	return (AnnCodebookInfo *) (codebook + dims);
}

static inline AnnSubspace
ann_subspace(int dims, int subvectors, int number)
{
	int narrow = dims / subvectors;
	int wide_before = ann_smaller(number, dims % subvectors);
	int width = narrow + (number < dims % subvectors);
	int pairs_before = number * ((narrow + 1) / 2) + (narrow % 2 == 0 ? wide_before : 0);
	int start = dims * (int) sizeof(float) + (int) sizeof(AnnCodebookInfo);

	return (AnnSubspace){.first = number * narrow + wide_before,
						 .width = width,
						 .pairs = (width + 1) / 2,
						 .offset = start + pairs_before * 2 * ANN_CENTROIDS};
}

static inline int
ann_codebook_size(const AnnCodec *codec)
{
	return ann_subspace(codec->dims, codec->subvectors, codec->subvectors).offset;
}

static inline int8_t *
ann_subspace_centroids(const AnnSubspace *subspace, const float *codebook)
{
	return (int8_t *) codebook + subspace->offset;
}

/* Where one value of one centroid lies among those of its subspace. */
static inline int
ann_centroid_index(int centroid, int dim)
{
	return (dim / 2 * ANN_CENTROIDS + centroid) * 2 + dim % 2;
}

/* Writes a residual's direction in the centroids' units, and returns its squared length. */
extern float ann_pq_direction(const AnnCodec *codec, const float *residual, const float *codebook,
							  int8_t *direction);

/* The result of the nearest_centroid kernel for a subspace's part of a direction. */
extern int32_t ann_pq_nearest(const AnnSubspace *subspace, const float *codebook,
							  const int8_t *part);

/* "inherited_error" is how far the residual already is from the true one. */
extern void ann_pq_encode(const AnnCodec *codec, const float *residual, float inherited_error,
						  const float *codebook, uint16_t epoch, uint8_t *code);

/* The scale, residual_square and error of a code; its scale lacks the centroids' units. */
extern AnnCodeHeader ann_pq_header(const uint8_t *code);

#endif /* ANN_CODEBOOK_H */
