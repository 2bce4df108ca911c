/*
 * bound.c
 *	  How far an operator's result can lie below the estimate from a code.
 *
 * Let r be a residual, q the query in the same space, d = |q - r|, and r + e
 * what the code decodes to.  Except under L1, e is orthogonal to r, so
 *
 *	  estimate = |q|^2 + |r|^2 - 2 <q, r + e> = d^2 - 2 <q - r, e>
 *
 * and, as <q - r, e> >= -d |e|, d >= sqrt(estimate + |e|^2) - |e|.  An inner
 * product is off by at most |q| |e|, and an L1 distance by the L1 length of e.
 * The rotation leaves e pointing in a random direction, so the standard error
 * is that worst case over sqrt(dims): likely bounds use the same formulas with
 * a smaller weight on |e|.
 *
 * The rest is float32 rounding, ours and the operator's, since it is the
 * operator's rounded result that rows are sorted by.  Certain bounds allow for
 * its worst case and likely bounds for its usual size.  Either is a small
 * fraction of what |e| costs, unless d is as small as |e|.
 */
#include "quant/bound.h"
#include "quant/rotation.h"
#include "simd/simd.h"

/* The relative error of one operation. */
#define ROUNDING 0x1p-24

/* What a sum can lose to underflow: half of the smallest float for each term. */
#define SUM_UNDERFLOW (ANN_MAX_DIMS * 0x1p-150)

/* Exceeds all underflow in a key, and the square of a residual too short to encode. */
#define KEY_UNDERFLOW 1e-37

/* Relative errors, of the worst or the usual size. */
typedef struct Tolerances
{
	double sum;      /* of one float sum, against the sum of its terms' sizes */
	double rotation; /* of centring and rotating a vector */
	double random;   /* of a product with an error that points in a random direction */
} Tolerances;

static double
worst_sum_error(int dims)
{
	/* The extra rounding covers the products of errors. */
	return (ann_sum_roundings(dims) + 1) * ROUNDING;
}

static Tolerances
tolerances_of(const AnnProbe *probe, const AnnQueryFacts *query)
{
	if (probe->purpose == ANN_PROBE_CERTAIN || probe->form == ANN_KEY_L1)
		return (Tolerances){worst_sum_error(probe->dims), ANN_ROTATION_ERROR + ROUNDING, 1};
	return (Tolerances){sqrt(ann_sum_roundings(probe->dims)) / 2 * ROUNDING, 2 * ROUNDING,
						fmin(1, ANN_STANDARD_ERRORS / sqrt(query->error_dims))};
}

double
ann_length_at_most(float square, int dims)
{
	return sqrt((square + SUM_UNDERFLOW) * (1 + worst_sum_error(dims)));
}

void
ann_bound_code_error(const AnnCodec *codec, AnnCodeHeader *code)
{
	double length = ann_length_at_most(code->residual_square, codec->dims);
	double error = code->error * (1 + worst_sum_error(codec->dims));

	/* Centring and decoding round each value once. */
	if (codec->metric == ANN_METRIC_L1)
		error += 3 * ROUNDING * sqrt(codec->dims) * length;
	else
		error += (3 * ROUNDING + ANN_ROTATION_ERROR) * length + sqrt(SUM_UNDERFLOW);
	code->error = (float) error;
}

/*
 * The estimate is a difference of terms as large as |q|^2 + |r + e|^2, and each
 * rounding in it is a share of that: three sums went into making e orthogonal
 * to r, one gave |q|^2, both vectors were rotated, and the query was quantized.
 */
static void
bound_squared_l2(AnnProbe *probe, const AnnQueryFacts *query, const Tolerances *tolerances)
{
	double displacement = tolerances->random * query->displacement;
	double share = 3 * tolerances->sum + 4 * tolerances->rotation + 16 * ROUNDING;

	/* 2 |r + e| displacement is at most this share of |q|^2 + |r + e|^2. */
	share += displacement / query->length + query->scale_error;

	probe->bound.residual_weight = (float) share;
	probe->bound.query_slack = (float) (share * query->length * query->length);
}

/*
 * The operator's sum errs by a share of |q| |centre + r|, and ours by a share
 * of |q| |centre|, or of |q| |r| if the code is the point itself.
 */
static void
bound_product(AnnProbe *probe, const AnnQueryFacts *query, const Tolerances *tolerances)
{
	double displacement = tolerances->random * query->displacement;
	double sums = (2 * tolerances->sum + 4 * ROUNDING) * query->length;
	double residual_weight = sums;

	if (!probe->methods->exact)
		residual_weight +=
			displacement +
			(tolerances->rotation + 8 * ROUNDING + query->scale_error) * query->length;

	probe->bound.error_weight = (float) (tolerances->random * query->length * (1 + 8 * ROUNDING));
	probe->bound.residual_weight = (float) residual_weight;
	probe->bound.shrink = 1;
	probe->bound.least = -FLT_MAX;

	/* The stored square of a very short residual may have underflowed. */
	probe->bound.margin +=
		(float) (sums * query->centre_length + residual_weight * sqrt(SUM_UNDERFLOW));
}

void
ann_bound_prepare(AnnProbe *probe, const AnnQueryFacts *query)
{
	Tolerances tolerances = tolerances_of(probe, query);

	/* A sum of positive terms, ours or the operator's, errs by a share of itself. */
	probe->bound = (AnnBound){.error_weight = (float) tolerances.random,
							  .shrink = (float) (1 - 2 * tolerances.sum - 8 * ROUNDING),
							  .margin = (float) KEY_UNDERFLOW};

	/*
	 * The cosine operator's three sums each err by a share of 1, however near
	 * the vectors are.  Normalising them adds a share of the key, and a little.
	 */
	if (probe->metric == ANN_METRIC_COSINE)
		probe->bound.margin += (float) (4 * tolerances.sum + 16 * ROUNDING);

	if (probe->form == ANN_KEY_NEGATED_PRODUCT)
		bound_product(probe, query, &tolerances);
	else if (probe->methods->exact)
		return;
	else if (probe->form == ANN_KEY_SQUARED_L2)
		bound_squared_l2(probe, query, &tolerances);
	else
		probe->bound.margin += (float) (2 * ROUNDING * sqrt(probe->dims) * query->length);
}
