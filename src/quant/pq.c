/*
 * pq.c
 *	  The quantizer that keeps the nearest of 256 centroids for each subvector.
 *
 * The centroids side by side are the integers of scaled.c.  A probe is a table of
 * the query's product with every centroid, so a code costs one look-up a byte.
 * Those are plain loads with every kernel set, as gather instructions were slower.
 *
 * A code starts with 32 bits, low byte first: the epoch, then three tiny floats.
 * They are the error and the scale, as shares of the residual's length, and that
 * length.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "quant/codebook.h"
#include "quant/scaled.h"

#define HEADER_SIZE 4

/* Keeps an error from being rounded down. */
#define ERROR_ROUNDING 1.125F

/* Some of the top bits of a float, counted from those of "least". */
typedef struct Field
{
	int position;
	int bits;
	int mantissa_bits;
	float least;
} Field;

static const Field error_field = {3, 5, 2, 0x1p-5F};
static const Field scale_field = {8, 10, 8, 0.75F};
static const Field length_field = {18, 14, 7, 0x1p-70F};

/* Rounds to nearest and holds within range.  NaN and negative values become the largest. */
static inline uint32_t
pack(Field field, float value)
{
	int dropped = FLT_MANT_DIG - 1 - field.mantissa_bits;
	uint32_t largest = (1U << field.bits) - 1;
	uint32_t bits, least;

	memcpy(&bits, &value, sizeof(bits));
	memcpy(&least, &field.least, sizeof(least));
	bits = bits < least ? 0 : (bits - least + (1U << (dropped - 1))) >> dropped;
	return (bits < largest ? bits : largest) << field.position;
}

static inline float
unpack(Field field, uint32_t header)
{
	uint32_t bits;
	float value;

	memcpy(&bits, &field.least, sizeof(bits));
	bits += ((header >> field.position) & ((1U << field.bits) - 1))
			<< (FLT_MANT_DIG - 1 - field.mantissa_bits);
	memcpy(&value, &bits, sizeof(value));
	return value;
}

AnnCodeHeader
ann_pq_header(const uint8_t *code)
{
	uint32_t header = code[0] | code[1] << 8 | code[2] << 16 | (uint32_t) code[3] << 24;
	float length = unpack(length_field, header);
	float error = unpack(error_field, header);

	/* The largest error stands for any, and leaves no bound. */
	if (error == unpack(error_field, UINT32_MAX))
		error = INFINITY;

	return (AnnCodeHeader){.scale = length * unpack(scale_field, header),
						   .residual_square = length * length,
						   .error = length * error};
}

static int
code_size(const AnnCodec *codec)
{
	return HEADER_SIZE + codec->subvectors;
}

static int
query_size(const AnnCodec *codec)
{
	return codec->subvectors * ANN_CENTROIDS * (int) sizeof(int16_t);
}

float
ann_pq_direction(const AnnCodec *codec, const float *residual, const float *codebook,
				 int8_t *direction)
{
	AnnCodeHeader header = {.residual_square = ann_kernels.dot(residual, residual, codec->dims)};
	float scale = 0;

	if (!ann_residual_vanishes(&header))
		scale = ann_codebook_info(codec->dims, codebook)->units / sqrtf(header.residual_square);
	ann_kernels.round_to_int8(residual, NULL, scale, INT8_MAX, direction, codec->dims);
	return header.residual_square;
}

int32_t
ann_pq_nearest(const AnnSubspace *subspace, const float *codebook, const int8_t *part)
{
	int16_t point[ANN_SUBSPACE_MAX_DIMS + 1];

	for (int i = 0; i < subspace->width; i++)
		point[i] = (int16_t) part[i];
	point[subspace->width] = 0;
	return ann_kernels.nearest_centroid(point, ann_subspace_centroids(subspace, codebook),
										subspace->pairs);
}

void
ann_pq_encode(const AnnCodec *codec, const float *residual, float inherited_error,
			  const float *codebook, uint16_t epoch, uint8_t *code)
{
	int8_t integers[ANN_MAX_DIMS];
	AnnCodeHeader fit = {.residual_square = ann_pq_direction(codec, residual, codebook, integers)};
	uint32_t header = epoch;

	for (int number = 0; number < codec->subvectors; number++)
	{
		AnnSubspace subspace = ann_subspace(codec->dims, codec->subvectors, number);

		code[HEADER_SIZE + number] =
			ann_pq_nearest(&subspace, codebook, integers + subspace.first) % ANN_CENTROIDS;
	}
	for (int number = 0; number < codec->subvectors; number++)
	{
		AnnSubspace subspace = ann_subspace(codec->dims, codec->subvectors, number);
		const int8_t *centroids = ann_subspace_centroids(&subspace, codebook);

		for (int i = 0; i < subspace.width; i++)
			integers[subspace.first + i] =
				centroids[ann_centroid_index(code[HEADER_SIZE + number], i)];
	}

	if (!ann_residual_vanishes(&fit))
	{
		float length = sqrtf(fit.residual_square);
		float scale, largest = unpack(scale_field, UINT32_MAX);

		ann_scaled_fit(residual, integers, codec->dims, &fit);
		fit.error = hypotf(fit.error, inherited_error);
		scale = fit.scale * ann_codebook_info(codec->dims, codebook)->units / length;

		/* The centroids are nothing like this point, so the code says only how long it is. */
		if (!(scale >= scale_field.least && scale <= largest))
		{
			scale = 1;
			fit.error = INFINITY;
		}
		header |= pack(length_field, length) | pack(scale_field, scale) |
				  pack(error_field, fit.error / length * ERROR_ROUNDING);
	}
	for (int i = 0; i < HEADER_SIZE; i++)
		code[i] = (uint8_t) (header >> 8 * i);
}

static void
prepare(AnnProbe *probe, const float *query, const float *centre, AnnQueryFacts *facts)
{
	const AnnCodebookInfo *info = ann_codebook_info(probe->dims, centre);
	int widest = ann_subspace(probe->dims, probe->subvectors, 0).width;
	int limit = INT16_MAX / (widest + 1) - 1;
	float step = fmaxf(ann_kernels.max_abs(query, NULL, probe->dims) / limit, FLT_MIN);
	int16_t *table = ann_probe_query(probe);
	int16_t integers[ANN_MAX_DIMS + 1];

	/* A subspace of odd width reads one value too many, and multiplies it by zeros. */
	ann_kernels.round_to_int16(query, 1 / step, integers, probe->dims);
	integers[probe->dims] = 0;
	for (int number = 0; number < probe->subvectors; number++, table += ANN_CENTROIDS)
	{
		AnnSubspace subspace = ann_subspace(probe->dims, probe->subvectors, number);

		ann_kernels.centroid_dots(integers + subspace.first,
								  ann_subspace_centroids(&subspace, centre), subspace.pairs, table);
	}

	/* All this rounding is lost in the least error that a code can claim. */
	probe->step = step * (1 << ANN_CENTROID_SHIFT) / info->units;
	facts->scale_error = 0.5 / (1 << scale_field.mantissa_bits);
	if (probe->form == ANN_KEY_NEGATED_PRODUCT)
		facts->scale_error += 0.5 / (1 << length_field.mantissa_bits);
	facts->error_dims = info->error_dims;
}

static inline int32_t
sum_entries(const int16_t *table, const uint8_t *numbers, int count)
{
	int32_t even = 0, odd = 0;

	for (; count >= 4; count -= 4, numbers += 4, table += 4 * ANN_CENTROIDS)
	{
		even += table[numbers[0]] + table[2 * ANN_CENTROIDS + numbers[2]];
		odd += table[ANN_CENTROIDS + numbers[1]] + table[3 * ANN_CENTROIDS + numbers[3]];
	}
	for (int i = 0; i < count; i++)
		even += table[i * ANN_CENTROIDS + numbers[i]];
	return even + odd;
}

static void
score(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	AnnCodeHeader headers[ANN_SCORE_CHUNK];
	int32_t dots[ANN_SCORE_CHUNK];

	for (int i = 0; i < count; i++)
	{
		const uint8_t *code = ann_code_at(probe, codes, i);

		headers[i] = ann_pq_header(code);
		dots[i] = sum_entries(ann_probe_query(probe), code + HEADER_SIZE, probe->subvectors);
	}
	ann_scaled_scores(probe, headers, sizeof(AnnCodeHeader), dots, count, scores);
}

const AnnQuantizerMethods ann_quantizer_pq = {
	.code_size = code_size,
	.query_size = query_size,
	.prepare = prepare,
	.score = score,
};
