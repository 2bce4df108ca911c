/*
 * bits.c
 *	  The quantizer for bit strings, which loses nothing.
 *
 * A string's point has a zero for each clear bit and one same value for each set
 * bit.  Under Hamming that is 1, so squared L2 between points is the distance
 * itself.  Under Jaccard points are normalised, which is close enough for
 * clustering.  Codes hold the bits as the bit type does, and are scored exactly.
 */
#include <string.h>

#include "quant/bits.h"
#include "quant/quantizer.h"
#include "simd/simd.h"

static const float nibbles[16][4] = {{0, 0, 0, 0}, {0, 0, 0, 1}, {0, 0, 1, 0}, {0, 0, 1, 1},
									 {0, 1, 0, 0}, {0, 1, 0, 1}, {0, 1, 1, 0}, {0, 1, 1, 1},
									 {1, 0, 0, 0}, {1, 0, 0, 1}, {1, 0, 1, 0}, {1, 0, 1, 1},
									 {1, 1, 0, 0}, {1, 1, 0, 1}, {1, 1, 1, 0}, {1, 1, 1, 1}};

void
ann_bits_to_floats(const uint8_t *bits, int count, float *floats)
{
	int whole = count / 8;

	for (size_t i = 0; i < (size_t) whole; i++)
	{
		memcpy(floats + 8 * i, nibbles[bits[i] >> 4], sizeof(nibbles[0]));
		memcpy(floats + 8 * i + 4, nibbles[bits[i] & 15], sizeof(nibbles[0]));
	}
	for (int i = 8 * whole; i < count; i++)
		floats[i] = (float) (bits[whole] >> (7 - i % 8) & 1);
}

static int
payload_size(int dims)
{
	return (dims + 31) / 32 * 4;
}

static void
pack(const float *point, int dims, uint8_t *bits)
{
	memset(bits, 0, payload_size(dims));
	for (int first = 0; first < dims; first += 8)
	{
		int byte = 0;

		for (int i = 0; i < ann_smaller(8, dims - first); i++)
			byte |= (point[first + i] > 0) << (7 - i);
		bits[first / 8] = (uint8_t) byte;
	}
}

static int
code_size(const AnnCodec *codec)
{
	return (int) sizeof(AnnCodeHeader) + payload_size(codec->dims);
}

static int
query_size(const AnnCodec *codec)
{
	return payload_size(codec->dims);
}

static void
encode(const AnnCodec *codec, const float *point, AnnCodeHeader *code)
{
	pack(point, codec->dims, ann_code_payload(code));
	code->scale = ann_kernels.max_abs(point, NULL, codec->dims);
	code->error = 0;
}

static void
decode(const AnnCodec *codec, const AnnCodeHeader *code, float *point)
{
	int dims = codec->dims;
	float scale = code->scale;

	ann_bits_to_floats(ann_code_payload(code), dims, point);
	if (codec->metric == ANN_METRIC_JACCARD)
		for (int i = 0; i < dims; i++)
			point[i] *= scale;
}

static void
prepare(AnnProbe *probe, const float *query, const float *centre, AnnQueryFacts *facts)
{
	(void) centre;
	(void) facts;
	pack(query, probe->dims, ann_probe_query(probe));
}

static inline AnnScore
compare(AnnMetric metric, const uint8_t *a, const uint8_t *b, int dims)
{
	double distance;
	float rounded;
	float lower;
	uint32_t bits;

	if (metric == ANN_METRIC_HAMMING)
	{
		rounded = (float) ann_kernels.hamming(a, b, payload_size(dims));
		return (AnnScore){rounded, rounded};
	}
	distance = ann_jaccard_of(ann_kernels.jaccard_counts(a, b, payload_size(dims)));
	rounded = (float) distance;

	/* The next float down has the next bits down, which takes no branch to get. */
	memcpy(&bits, &rounded, sizeof(bits));
	bits -= rounded > distance;
	memcpy(&lower, &bits, sizeof(lower));
	return (AnnScore){rounded, lower};
}

static void
score(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	for (int i = 0; i < count; i++)
		scores[i] = compare(probe->metric, ann_probe_query(probe),
							ann_code_payload(ann_code_at(probe, codes, i)), probe->dims);
}

static void
distances(const AnnCodec *codec, const AnnCodeHeader *from, const AnnCodeHeader *const *to,
		  int count, float *out)
{
	for (int i = 0; i < count; i++)
		out[i] =
			compare(codec->metric, ann_code_payload(from), ann_code_payload(to[i]), codec->dims)
				.estimate;
}

const AnnQuantizerMethods ann_quantizer_bits = {
	.exact = true,
	.code_size = code_size,
	.query_size = query_size,
	.encode = encode,
	.prepare = prepare,
	.score = score,
	.decode = decode,
	.distances = distances,
};
