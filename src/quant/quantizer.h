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
	float residual_weight; /* times its residual's length; its square in ann_score_squared() */
	float query_slack;     /* ann_score_squared() only */
	float shrink;          /* a factor for relative rounding */
	float margin;          /* subtracted last */
	float least;           /* the smallest possible key */
} AnnBound;

typedef struct AnnQuantizerMethods AnnQuantizerMethods;

/* Holds no pointer into itself, so it may be copied within a process. */
struct AnnProbe
{
	const AnnQuantizerMethods *methods;
	AnnMetric metric;
	AnnProbePurpose purpose;
	AnnKeyForm form;
	int dims;
	int code_size;
	uint16_t link_weight;
	uint16_t query_offset; /* from the probe to the next cache line after it */
	float base;            /* the part of the key that no code affects */
	float step;            /* what one unit of a quantized query is worth */
	AnnBound bound;

	/* The quantizer's form of the query follows: see ann_probe_query(). */
};

struct AnnQuantizerMethods
{
	bool exact; /* keeps the point itself, so it needs no centre and no rotation */

	/* Bytes after the code's header, a multiple of 4, and after the probe's. */
	int (*payload_size)(int dims);
	int (*query_size)(AnnMetric metric, int dims);

	/* Fills in the payload, the scale, and the error with no allowance for rounding. */
	void (*encode)(const AnnCodec *codec, const float *residual, AnnCodeHeader *code);
	void (*decode)(const AnnCodec *codec, const AnnCodeHeader *code, float *residual);

	/* Stores a query no longer than "length"; returns the most that this moves any value. */
	double (*prepare)(AnnProbe *probe, const float *query, double length);

	AnnScore (*score)(const AnnProbe *probe, const AnnCodeHeader *code);
	void (*score_run)(const AnnProbe *probe, const AnnCodeHeader *codes, int count,
					  AnnScore *scores);

	/* Estimates the L1 distance under L1, and otherwise squared L2. */
	float (*distance)(const AnnCodec *codec, const AnnCodeHeader *a, const AnnCodeHeader *b);
};

extern const AnnQuantizerMethods ann_quantizer_none;
extern const AnnQuantizerMethods ann_quantizer_sq8;

static inline void *
ann_probe_query(const AnnProbe *probe)
{
	return (char *) probe + probe->query_offset;
}

static inline void *
ann_code_payload(const AnnCodeHeader *code)
{
	return (char *) code + sizeof(AnnCodeHeader);
}

static inline const AnnCodeHeader *
ann_code_at(const AnnProbe *probe, const AnnCodeHeader *codes, int index)
{
	return (const AnnCodeHeader *) ((const char *) codes + (size_t) index * probe->code_size);
}

#endif /* ANN_QUANTIZER_H */
