/*
 * input.h
 *	  The types that an index can order by, and how their values become points.
 */
#ifndef ANN_INPUT_H
#define ANN_INPUT_H

#include "storage/format.h"
#include "types/vector.h"
#include "utils/relcache.h"

/* A value of any of these types, detoasted and aligned. */
typedef struct varlena AnnValue;

typedef struct AnnInputMethods
{
	AnnInputType type;
	const char *name;
	int element_bits; /* that a value spends on each dimension; 0 if its size varies */

	/* A column of more than "most_plain_dims" has this quantizer, and no option changes that. */
	AnnQuantizer own_quantizer;
	int most_plain_dims;

	int (*dims)(const AnnValue *value);

	/* Writes codec->dims floats, for ann_codec_normalize(). */
	void (*to_floats)(const AnnCodec *codec, const AnnValue *value, float *floats);

	/* The operator's own result, or its error if the dimensions differ. */
	double (*distance)(AnnMetric metric, const AnnValue *a, const AnnValue *b);
} AnnInputMethods;

/* What a distance function computes.  "input" is NULL if no index can order by it. */
typedef struct AnnDistance
{
	const AnnInputMethods *input;
	AnnMetric metric;
} AnnDistance;

/* An operator class's support functions: its operator's, and optionally the negation of that. */
#define ANN_DISTANCE_PROC 1
#define ANN_NEGATED_DISTANCE_PROC 2
#define ANN_SUPPORT_PROCS 2

/* The strategy number of its operator. */
#define ANN_DISTANCE_STRATEGY 1

extern AnnDistance ann_function_distance(Oid function);
extern AnnDistance ann_index_distance(Relation index);

/* For estimates only: it goes by the name.  NULL for any other type. */
extern const AnnInputMethods *ann_type_input(Oid type);

#endif /* ANN_INPUT_H */
