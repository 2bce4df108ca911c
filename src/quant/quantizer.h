/*
 * quantizer.h
 *	  What a quantizer supplies, and what all of them share.
 *
 * codec.c centres and rotates, so a quantizer sees only residuals, and queries
 * in the same space.  It supplies an estimate of the key, and bound.h turns
 * that into a score.
 */
#ifndef ANN_QUANTIZER_H
#define ANN_QUANTIZER_H

#include "quant/codec.h"

#define ANN_SCORE_CHUNK 64

/* What a probe estimates. */
typedef enum AnnKeyForm
{
	ANN_KEY_SQUARED_L2,
	ANN_KEY_NEGATED_PRODUCT,
	ANN_KEY_L1
} AnnKeyForm;

/* How far below an estimate the key may lie: see bound.c. */
typedef struct AnnBound
{
	float error_weight;    /* times the code's error */
	float residual_weight; /* times the decoded residual's length; its square under squared L2 */
	float query_slack;     /* squared L2 only */
	float shrink;          /* a factor for relative rounding */
	float margin;          /* subtracted last */
	float least;           /* the smallest possible key */
} AnnBound;

/* What the bound needs to know of a query, as the quantizer sees it. */
typedef struct AnnQueryFacts
{
	double length;        /* from ann_length_at_most() */
	double centre_length; /* the same; only for ANN_KEY_NEGATED_PRODUCT */
	double displacement;  /* the most that storing it moved it */
	double scale_error;   /* the share by which a code's stored scale may be off */
	double error_dims;    /* how many dimensions a code's error is spread over */
} AnnQueryFacts;

typedef struct AnnQuantizerMethods AnnQuantizerMethods;

/* Holds no pointer into itself, so it may be copied within a process. */
struct AnnProbe
{
	const AnnQuantizerMethods *methods;
	AnnMetric metric;
	AnnProbePurpose purpose;
	AnnKeyForm form;
	int dims;
	int subvectors;
	int code_size;
	uint16_t link_weight;
	uint16_t query_offset; /* from the probe to the next cache line after it */
	float base;            /* the part of the key that no code affects */
	float step;            /* what one unit of a quantized query is worth */
	int32_t query_sum;     /* of a query that is stored in bytes */
	AnnBound bound;

	/* The quantizer's form of the query follows: see ann_probe_query(). */
};

struct AnnQuantizerMethods
{
	bool exact; /* keeps the point's own values, with no centre and no rotation */

	/* Bytes of a code, and bytes after a probe's header. */
	int (*code_size)(const AnnCodec *codec);
	int (*query_size)(const AnnCodec *codec);

	/*
	 * Fills in the payload, the scale, and the error with no allowance for
	 * rounding.  NULL under pq, whose codes have a header of their own.
	 */
	void (*encode)(const AnnCodec *codec, const float *residual, AnnCodeHeader *code);

	/* Stores a query whose length is in "facts", and adds to them what that loses. */
	void (*prepare)(AnnProbe *probe, const float *query, const float *centre, AnnQueryFacts *facts);

	/* "count" is at most ANN_SCORE_CHUNK. */
	void (*score)(const AnnProbe *probe, const void *codes, int count, AnnScore *scores);

	/* The rest is for fine codes only. */
	void (*decode)(const AnnCodec *codec, const AnnCodeHeader *code, float *residual);

	/* Estimates 1 to ANN_SCORE_CHUNK keys, but squared L2 under inner product. */
	void (*distances)(const AnnCodec *codec, const AnnCodeHeader *from,
					  const AnnCodeHeader *const *to, int count, float *out);
};

extern const AnnQuantizerMethods ann_quantizer_none;
extern const AnnQuantizerMethods ann_quantizer_sq8;
extern const AnnQuantizerMethods ann_quantizer_sq4;
extern const AnnQuantizerMethods ann_quantizer_binary;
extern const AnnQuantizerMethods ann_quantizer_pq;
extern const AnnQuantizerMethods ann_quantizer_bits;
extern const AnnQuantizerMethods ann_quantizer_sparse;

static inline int
ann_smaller(int a, int b)
{
	return a < b ? a : b;
}

static inline void *
ann_probe_query(const AnnProbe *probe)
{
	return (char *) probe + probe->query_offset;
}

static inline const void *
ann_code_at(const AnnProbe *probe, const void *codes, int index)
{
	return (const char *) codes + (size_t) index * probe->code_size;
}

#endif /* ANN_QUANTIZER_H */
