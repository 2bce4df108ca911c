/*
 * codec.h
 *	  The short codes that stand in for vectors inside an index.
 *
 * A vector is first normalised to a point.  A code describes the point's
 * residual from a centre, after a fixed rotation; it names that centre by its
 * epoch.  A probe is a query prepared against one centre, and scores the codes
 * of that epoch.
 *
 * "none", "sq8" and "sq4" make fine codes, to which everything here applies.
 * "binary" and "pq" make steering codes, which only order a walk: an index keeps
 * them beside fine codes, under a second codec with the same metric, dims and
 * seed.  They are made by ann_codec_derive(), and scored by probes for
 * ANN_PROBE_LIKELY or ANN_PROBE_LINK.  A binary code has the centre of its fine
 * code.  Under pq, a "centre" is a codebook and an epoch its number: see pq.h.
 *
 * "bits" and "sparse" make fine codes too.  No option names them: the indexed
 * type calls for them.  A sparse point is a list of entries: see sparse.h.
 *
 * Scores are keys, which grow with the operator's distance but are cheaper:
 * see ann_metric_key().
 *
 * Plain C with no server headers.  Nothing here allocates or fails: any bytes
 * are a legal code, though they may score as nonsense.
 */
#ifndef ANN_CODEC_H
#define ANN_CODEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ANN_MAX_DIMS 16000
#define ANN_MAX_BITS 64000

/* The values of both enums are stored on disk. */
typedef enum AnnMetric
{
	ANN_METRIC_L2 = 1,
	ANN_METRIC_IP = 2,
	ANN_METRIC_COSINE = 3,
	ANN_METRIC_L1 = 4,
	ANN_METRIC_HAMMING = 5, /* these two go with ANN_QUANTIZER_BITS, and it with no other */
	ANN_METRIC_JACCARD = 6
} AnnMetric;

typedef enum AnnQuantizer
{
	ANN_QUANTIZER_AUTO = 0, /* never stored */
	ANN_QUANTIZER_NONE = 1,
	ANN_QUANTIZER_SQ8 = 2,
	ANN_QUANTIZER_SQ4 = 3,
	ANN_QUANTIZER_BINARY = 4,
	ANN_QUANTIZER_PQ = 5,
	ANN_QUANTIZER_BITS = 6,
	ANN_QUANTIZER_SPARSE = 7
} AnnQuantizer;

/*
 * Every code but pq's starts with this, on a 4-byte boundary, and its size is a
 * multiple of 4.  A pq code has any size and alignment.
 */
typedef struct AnnCodeHeader
{
	uint16_t epoch;
	uint16_t link_weight;  /* inner product only: the top half of the float |point|^2 */
	float scale;           /* decoded residual = scale * stored integers */
	float residual_square; /* |point - centre|^2 */
	float error;           /* distance from the decoded point to the true one; L1 under L1 */
} AnnCodeHeader;

static inline void *
ann_code_payload(const AnnCodeHeader *code)
{
	return (char *) code + sizeof(AnnCodeHeader);
}

typedef struct AnnCodec
{
	AnnMetric metric;
	AnnQuantizer quantizer;
	int dims;        /* floats in a point */
	int subvectors;  /* pq only */
	uint64_t seed;   /* of the rotation */
	int centre_size; /* bytes of a centre, or of a codebook; a multiple of 4 */
	int code_size;   /* bytes, header included */
	int probe_size;  /* bytes that an AnnProbe needs, 8-byte aligned */
	bool centred;    /* if false, centres are ignored and may be NULL */
} AnnCodec;

typedef enum AnnPointKind
{
	ANN_POINT_ORDINARY,
	ANN_POINT_UNDEFINED, /* zero: every cosine distance to it is NaN, and Jaccard 1 */
	ANN_POINT_EXTREME    /* float32 sums may overflow or vanish, so no bound holds */
} AnnPointKind;

#define ANN_STANDARD_ERRORS 3

typedef enum AnnProbePurpose
{
	ANN_PROBE_LIKELY,  /* "lower" is ANN_STANDARD_ERRORS below the estimate */
	ANN_PROBE_CERTAIN, /* "lower" never exceeds the key of the operator's own result */
	ANN_PROBE_LINK     /* "estimate" is the link distance; "lower" is unused */
} AnnProbePurpose;

typedef struct AnnProbe AnnProbe;

/* Neither field is ever NaN. */
typedef struct AnnScore
{
	float estimate;
	float lower;
} AnnScore;

static inline bool
ann_quantizer_steers(AnnQuantizer quantizer)
{
	return quantizer == ANN_QUANTIZER_BINARY || quantizer == ANN_QUANTIZER_PQ;
}

/*
 * NULL if a codec can be made of these, and otherwise a sentence that says why
 * not.  Only pq looks at "subvectors", where 0 asks for the default.
 */
extern const char *ann_codec_refusal(AnnMetric metric, AnnQuantizer quantizer, int dims,
									 int subvectors);

/*
 * The arguments must not be refused.  Resolves ANN_QUANTIZER_AUTO, to a fine
 * quantizer.  Cheap enough to call for every scan.
 */
extern void ann_codec_init(AnnCodec *codec, AnnMetric metric, AnnQuantizer quantizer, int dims,
						   uint64_t seed);

/* The same for pq with a chosen number of subvectors, or 0.  A code is 4 bytes longer than that. */
extern void ann_codec_init_pq(AnnCodec *codec, AnnMetric metric, int dims, int subvectors,
							  uint64_t seed);

/* A pq code keeps its epoch in the low bits of its first byte. */
#define ANN_PQ_EPOCHS 8

static inline uint16_t
ann_code_epoch(const AnnCodec *codec, const void *code)
{
	if (codec->quantizer == ANN_QUANTIZER_PQ)
		return *(const uint8_t *) code % ANN_PQ_EPOCHS;
	return ((const AnnCodeHeader *) code)->epoch;
}

/* The key of an operator's result: its square under L2, its double under cosine, else itself. */
extern double ann_metric_key(AnnMetric metric, double distance);

/* The square of a point's length. */
extern float ann_codec_square(const AnnCodec *codec, const float *point);

/* Only ordinary points may be encoded or used as queries. */
extern AnnPointKind ann_codec_normalize(const AnnCodec *codec, const float *vector, float *point);

/* "scratch" holds dims floats.  Equal inputs give equal codes on one CPU. */
extern void ann_codec_encode(const AnnCodec *codec, const float *point, const float *centre,
							 uint16_t epoch, AnnCodeHeader *code, float *scratch);

/*
 * Makes a steering code from a fine one.  "fine_centre", "codebook" and its
 * "epoch" are used by pq alone.  Under binary, the fine codec must be
 * centred, so sq8 or sq4.  "scratch" holds dims floats.
 */
extern void ann_codec_derive(const AnnCodec *codec, const AnnCodec *fine,
							 const AnnCodeHeader *fine_code, const float *fine_centre,
							 const float *codebook, uint16_t epoch, void *code, float *scratch);

extern void ann_codec_decode(const AnnCodec *codec, const AnnCodeHeader *code, const float *centre,
							 float *point);

/*
 * The two halves of decoding, for callers that compare many decoded points and
 * can stay in rotated space: rotated point = rotated centre + residual.
 */
extern void ann_codec_rotate(const AnnCodec *codec, float *point);
extern void ann_codec_residual(const AnnCodec *codec, const AnnCodeHeader *code, float *residual);

extern void ann_codec_prepare(const AnnCodec *codec, const float *point, const float *centre,
							  AnnProbePurpose purpose, AnnProbe *probe, float *scratch);
extern AnnScore ann_codec_score(const AnnProbe *probe, const void *code);

/* Scores "count" adjacent codes, all of the probe's epoch. */
extern void ann_codec_score_run(const AnnProbe *probe, const void *codes, int count,
								AnnScore *scores);

/*
 * The distance that shapes the graph, from a code to others of its epoch: never
 * negative, and on the scale of a square (under L1 too).  It is squared L2, but
 * under inner product it is taken between the points' inversions x / |x|^2.
 * Sparse codes have one of their own.
 */
extern void ann_codec_link_distances(const AnnCodec *codec, const AnnCodeHeader *from,
									 const AnnCodeHeader *const *to, int count, float *out);

/* The same between two points. */
extern float ann_codec_link_distance_points(const AnnCodec *codec, const float *a, const float *b);

#endif /* ANN_CODEC_H */
