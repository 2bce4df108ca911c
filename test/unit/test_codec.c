/*
 * test_codec.c
 *	  Properties of the codecs, for every metric and quantizer.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "quant/codec.h"
#include "unit.h"

/* A vector as SQL has it, and as the codec has it. */
typedef struct Sample
{
	float vector[ANN_MAX_DIMS];
	float point[ANN_MAX_DIMS];
} Sample;

typedef enum Shape
{
	SHAPE_NORMAL,
	SHAPE_SPIKY,    /* a few values and zeros */
	SHAPE_DECAYING, /* most of the length in the first dimensions */
	SHAPE_INTEGER,  /* small, and none negative */
	SHAPES
} Shape;

static AnnCodec codec;
static char description[100];
static Sample row, query, centre;
static float scratch[ANN_MAX_DIMS];
static AnnCodeHeader *code, *other_code;
static AnnProbe *probe;

static void
use_codec(AnnMetric metric, AnnQuantizer quantizer, int dims)
{
	ann_codec_init(&codec, metric, quantizer, dims, random_bits());
	snprintf(description, sizeof(description), "metric %d, quantizer %d, %d dims", metric,
			 quantizer, dims);
	code = guarded(0, 1, codec.code_size, 1);
	other_code = guarded(1, 1, codec.code_size, 1);
	probe = guarded(2, 1, codec.probe_size, 1);
}

static void
for_every_codec(void (*check)(void))
{
	static const int dims[] = {1, 2, 3, 7, 16, 33, 100, 128, 768, 1023, 16000};

	for (AnnMetric metric = ANN_METRIC_L2; metric <= ANN_METRIC_L1; metric++)
		for (AnnQuantizer quantizer = ANN_QUANTIZER_NONE; quantizer <= ANN_QUANTIZER_SQ4;
			 quantizer++)
			for (int d = 0; d < lengthof(dims); d++)
			{
				if (ann_codec_refusal(metric, quantizer, dims[d], 0))
					continue;
				use_codec(metric, quantizer, dims[d]);
				check();
			}
}

/* How many times the error of sq8 is to be expected. */
static double
coarseness(void)
{
	return codec.quantizer == ANN_QUANTIZER_SQ4 ? 12 : 1;
}

static float
shaped_value(Shape shape, int i)
{
	if (shape == SHAPE_SPIKY)
		return random_between(0, codec.dims) < 3 ? random_normal() : 0;
	if (shape == SHAPE_DECAYING)
		return random_normal() / (float) (1 + i);
	return shape == SHAPE_INTEGER ? (float) random_between(0, 3) : random_normal();
}

static bool
normalize(Sample *sample)
{
	return ann_codec_normalize(&codec, sample->vector, sample->point) == ANN_POINT_ORDINARY;
}

/* Draws a vector around another, or the origin; returns whether it is ordinary. */
static bool
draw(Sample *sample, const Sample *around, Shape shape, float spread)
{
	for (int i = 0; i < codec.dims; i++)
		sample->vector[i] = (around ? around->vector[i] : 0) + spread * shaped_value(shape, i);
	return normalize(sample);
}

/* The key of what the SQL operator returns, rounding and all. */
static double
operator_key(const Sample *a, const Sample *b)
{
	AnnCosineSums sums;
	double distance;

	if (codec.metric == ANN_METRIC_L2)
		distance = sqrt((double) ann_kernels.l2_squared(a->vector, b->vector, codec.dims));
	else if (codec.metric == ANN_METRIC_IP)
		distance = -ann_kernels.dot(a->vector, b->vector, codec.dims);
	else if (codec.metric == ANN_METRIC_L1)
		distance = ann_kernels.l1(a->vector, b->vector, codec.dims);
	else
	{
		sums = ann_kernels.cosine(a->vector, b->vector, codec.dims);
		distance = 1 - fmax(-1, fmin(1, sums.dot / sqrt((double) sums.square_a * sums.square_b)));
	}
	return ann_metric_key(codec.metric, distance);
}

static void
encode(const Sample *sample, AnnCodeHeader *result)
{
	ann_codec_encode(&codec, sample->point, centre.point, 7, result, scratch);
}

static AnnScore
score_for(AnnProbePurpose purpose)
{
	ann_codec_prepare(&codec, query.point, centre.point, purpose, probe, scratch);
	return ann_codec_score(probe, code);
}

/* L1 under L1, and otherwise L2. */
static double
distance_between(const float *a, const float *b)
{
	double sum = 0;

	for (int i = 0; i < codec.dims; i++)
	{
		double difference = (double) a[i] - b[i];

		sum += codec.metric == ANN_METRIC_L1 ? fabs(difference) : difference * difference;
	}
	return codec.metric == ANN_METRIC_L1 ? sum : sqrt(sum);
}

static float
pick(const float *choices, int count)
{
	return choices[random_between(0, count - 1)];
}

/* A query on the line from the decoded row through the true one, where the bound is tight. */
static bool
draw_worst_query(void)
{
	static const float steps[] = {0, 0.01F, 1, 100, 1e4F};
	float step = pick(steps, lengthof(steps));

	ann_codec_decode(&codec, code, centre.point, scratch);
	for (int i = 0; i < codec.dims; i++)
		query.vector[i] =
			(codec.metric == ANN_METRIC_IP ? 0 : row.point[i]) + step * (row.point[i] - scratch[i]);
	return normalize(&query);
}

static bool
draw_awkward_pair(void)
{
	static const float scales[] = {1e-42F, 1e-30F, 1e-22F, 1e-20F, 1e-19F, 1e-15F, 1e-4F,
								   1,      1,      1,      1,      1e4F,   1e13F,  1e15F};
	static const float shifts[] = {0, 0, 1e-3F, 1, 1e3F, 1e6F};
	static const float gaps[] = {0, 1e-7F, 1e-4F, 1e-2F, 1, 1, 1e3F, 1e-20F, 1e20F};
	float scale = pick(scales, lengthof(scales));
	Shape shape = random_between(0, SHAPES - 1);

	if (draw(&centre, NULL, random_between(0, SHAPES - 1),
			 scale * pick(shifts, lengthof(shifts))) == false &&
		codec.metric != ANN_METRIC_COSINE)
		return false;
	if (codec.metric == ANN_METRIC_COSINE && !normalize(&centre))
		memset(centre.point, 0, codec.dims * sizeof(float));
	if (!draw(&row, random_between(0, 7) ? &centre : NULL, shape,
			  random_between(0, 15) ? scale : 0))
		return false;
	encode(&row, code);
	if (random_between(0, 2) == 0)
		return draw_worst_query();
	return draw(&query, random_between(0, 3) ? &row : NULL, shape,
				scale * pick(gaps, lengthof(gaps)));
}

static void
check_certain_bound(void)
{
	int trials = 30 + 40000 / (codec.dims + 10);

	while (trials > 0)
		if (draw_awkward_pair())
		{
			AnnScore score = score_for(ANN_PROBE_CERTAIN);
			double key = operator_key(&query, &row);

			CHECK(isfinite(key) && score.lower <= key, "%s: %.9g against %.9g", description,
				  score.lower, key);
			trials--;
		}
}

static void
test_certain_bound(void)
{
	for_every_codec(check_certain_bound);
}

/* What a code's error alone could add to a key. */
static double
worst_case_gap(double key)
{
	if (codec.metric == ANN_METRIC_L1)
		return code->error;
	if (codec.metric == ANN_METRIC_IP)
		return code->error * sqrt((double) ann_kernels.dot(query.point, query.point, codec.dims));
	return 2 * sqrt(key) * code->error;
}

/* Each row that a loose bound lets through costs a heap fetch. */
static void
check_tightness(void)
{
	for (int trial = 0; trial < 4 && codec.dims >= 16; trial++)
	{
		/* The keys of the other two metrics really do lose precision far from the origin. */
		bool shifted =
			trial % 2 && (codec.metric == ANN_METRIC_L2 || codec.metric == ANN_METRIC_L1);
		double key, size;
		AnnScore score;

		draw(&centre, NULL, SHAPE_NORMAL, shifted ? 1e4F : 1);
		draw(&row, &centre, SHAPE_NORMAL, 1);
		draw(&query, &row, SHAPE_NORMAL, 1);
		encode(&row, code);
		score = score_for(ANN_PROBE_CERTAIN);
		key = operator_key(&query, &row);
		size = fmax(fabs(key), 1);
		CHECK(score.estimate - score.lower <=
				  (codec.quantizer == ANN_QUANTIZER_SQ4 ? 1.5 : 1.1) * worst_case_gap(key) +
					  12 * ann_sum_roundings(codec.dims) * ROUNDING * size,
			  "%s: %g, %g, %g", description, score.estimate, score.lower, worst_case_gap(key));
		CHECK(fabs(score.estimate - key) <= 0.02 * coarseness() * size, "%s: %g for %g",
			  description, score.estimate, key);
	}
}

static void
test_tightness(void)
{
	for_every_codec(check_tightness);
}

/* Three standard errors leave out 0.13% of a bell curve, and one 16%. */
static void
check_likely_bound(Shape shape)
{
	const int trials = 1000;
	int beyond_three = 0, beyond_one = 0;

	/* The bound of sq4 also allows for rounding the query to bytes. */
	int least_beyond_one = codec.quantizer == ANN_QUANTIZER_SQ4 ? trials / 20 : trials / 10;

	memset(&centre, 0, sizeof(centre));
	for (int trial = 0; trial < trials;)
	{
		AnnScore score;
		double excess;

		codec.seed = random_bits();
		if (!draw(&row, NULL, shape, 1) || !draw(&query, &row, shape, 0.5F))
			continue;
		encode(&row, code);
		score = score_for(ANN_PROBE_LIKELY);
		excess = score.estimate - operator_key(&query, &row);
		beyond_three += score.lower > operator_key(&query, &row);
		beyond_one += excess > (score.estimate - score.lower) / 3;
		trial++;
	}
	CHECK(beyond_three <= trials / 100, "%s, shape %d: %d", description, shape, beyond_three);

	/* No error lies along the row, so less is expected where the query leans that way. */
	if (codec.metric != ANN_METRIC_IP && shape != SHAPE_INTEGER)
		CHECK(beyond_one >= least_beyond_one, "%s, shape %d: %d", description, shape, beyond_one);
}

static void
test_likely_bound(void)
{
	static const int dims[] = {40, 128, 255};

	for (AnnMetric metric = ANN_METRIC_L2; metric <= ANN_METRIC_COSINE; metric++)
		for (int d = 0; d < lengthof(dims); d++)
			for (Shape shape = 0; shape < SHAPES; shape++)
			{
				use_codec(metric, ANN_QUANTIZER_SQ8, dims[d]);
				check_likely_bound(shape);
				use_codec(metric, ANN_QUANTIZER_SQ4, dims[d]);
				check_likely_bound(shape);
			}
}

static void
check_decoding(void)
{
	static float residual[ANN_MAX_DIMS];
	double length;

	draw(&centre, NULL, SHAPE_NORMAL, 1);
	draw(&row, &centre, SHAPE_DECAYING, 1);
	encode(&row, code);
	encode(&row, other_code);
	CHECK(code->epoch == 7 && codec.code_size % 4 == 0, "%s", description);
	CHECK(memcmp(code, other_code, codec.code_size) == 0, "%s", description);

	/* Adding the centre back rounds once more. */
	memset(residual, 0, codec.dims * sizeof(float));
	length = distance_between(row.point, residual);
	ann_codec_decode(&codec, code, centre.point, scratch);
	CHECK(distance_between(scratch, row.point) <= code->error + ROUNDING * length, "%s",
		  description);
	if (codec.metric != ANN_METRIC_L1)
		CHECK(code->error <=
				  0.012 * coarseness() * distance_between(row.point, centre.point) + 1e-20,
			  "%s", description);

	ann_codec_residual(&codec, code, residual);
	ann_codec_rotate(&codec, centre.point);
	ann_codec_rotate(&codec, scratch);
	for (int i = 0; i < codec.dims && codec.centred; i++)
		residual[i] += centre.point[i];
	CHECK(distance_between(scratch, residual) <= 1e-5 * length, "%s", description);
}

static void
test_decoding(void)
{
	for_every_codec(check_decoding);
}

static void
check_point_at_centre(void)
{
	double key;

	draw(&centre, NULL, SHAPE_NORMAL, 100);
	draw(&query, &centre, SHAPE_NORMAL, 1);
	encode(&centre, code);
	ann_codec_decode(&codec, code, centre.point, scratch);
	CHECK(distance_between(scratch, centre.point) == 0 && code->error < 1e-20, "%s", description);

	key = operator_key(&query, &centre);
	CHECK(fabs(score_for(ANN_PROBE_LIKELY).estimate - key) <= 1e-5 * (fabs(key) + 1), "%s",
		  description);
}

static void
test_point_at_centre(void)
{
	for_every_codec(check_point_at_centre);
}

static double
exact_link_distance(const float *a, const float *b)
{
	double distance = distance_between(a, b);

	if (codec.metric != ANN_METRIC_IP)
		return distance * distance;
	return distance * distance / ann_kernels.dot(a, a, codec.dims) /
		   ann_kernels.dot(b, b, codec.dims);
}

static void
check_link_distances(void)
{
	static const float scales[] = {1e-14F, 1, 1e13F};

	for (int i = 0; i < lengthof(scales) && codec.dims >= 7; i++)
	{
		double exact;
		float between_codes;

		draw(&centre, NULL, SHAPE_NORMAL, scales[i]);
		draw(&row, &centre, SHAPE_NORMAL, scales[i]);
		draw(&query, &centre, SHAPE_NORMAL, 3 * scales[i]);
		encode(&row, code);
		encode(&query, other_code);
		exact = exact_link_distance(row.point, query.point);
		between_codes = link_between(&codec, code, other_code);
		CHECK(fabs(between_codes / exact - 1) < 0.03 * coarseness(), "%s: %g for %g", description,
			  between_codes, exact);
		CHECK(between_codes == link_between(&codec, other_code, code), "%s", description);
		CHECK(fabs(score_for(ANN_PROBE_LINK).estimate / exact - 1) < 0.03 * coarseness(), "%s",
			  description);
		CHECK(fabs(ann_codec_link_distance_points(&codec, row.point, query.point) / exact - 1) <
				  0.01,
			  "%s", description);
		CHECK(link_between(&codec, code, code) == 0, "%s", description);
	}
}

static void
test_link_distances(void)
{
	for_every_codec(check_link_distances);
}

/* The origin's inversion is infinitely far from everything but itself. */
static void
test_origin_under_inner_product(void)
{
	for (AnnQuantizer quantizer = ANN_QUANTIZER_NONE; quantizer <= ANN_QUANTIZER_SQ4; quantizer++)
	{
		float distance;

		use_codec(ANN_METRIC_IP, quantizer, 50);
		draw(&centre, NULL, SHAPE_NORMAL, 1);
		draw(&row, NULL, SHAPE_NORMAL, 1);
		CHECK(draw(&query, NULL, SHAPE_NORMAL, 0), "%s", description);
		encode(&row, code);
		encode(&query, other_code);
		distance = link_between(&codec, code, other_code);
		CHECK(distance > 1e30 && isfinite(distance * 2), "%s: %g", description, distance);
		CHECK(link_between(&codec, other_code, other_code) == 0, "%s", description);
		CHECK(score_for(ANN_PROBE_LIKELY).estimate == 0, "%s", description);
	}
}

/* Random bytes, with headers that are sound, random, or full of special values. */
static void
damage(AnnCodeHeader *damaged)
{
	static const float specials[] = {NAN, INFINITY, -INFINITY, 3e38F, -3e38F, -1, 0, 1};

	if (random_between(0, 3) == 0)
		encode(&row, damaged);
	else if (random_between(0, 1) == 0)
	{
		damaged->scale = pick(specials, lengthof(specials));
		damaged->residual_square = pick(specials, lengthof(specials));
		damaged->error = pick(specials, lengthof(specials));
	}
}

static void
check_runs_of_any_bytes(void)
{
	int count = codec.dims > 1000 ? 5 : random_between(129, 140);
	char *codes = guarded(3, 1, count, codec.code_size);
	AnnScore scores[140];

	draw(&centre, NULL, SHAPE_NORMAL, 1);
	draw(&row, NULL, SHAPE_NORMAL, 1);
	draw(&query, NULL, SHAPE_NORMAL, 1);
	for (int i = 0; i < count; i++)
		damage((AnnCodeHeader *) (codes + i * codec.code_size));

	for (AnnProbePurpose purpose = ANN_PROBE_LIKELY; purpose <= ANN_PROBE_LINK; purpose++)
	{
		ann_codec_prepare(&codec, query.point, centre.point, purpose, probe, scratch);
		ann_codec_score_run(probe, (AnnCodeHeader *) codes, count, scores);
		for (int i = 0; i < count; i++)
		{
			AnnCodeHeader *each = (AnnCodeHeader *) (codes + i * codec.code_size);
			AnnScore alone = ann_codec_score(probe, each);
			float link = link_between(&codec, each, code);

			CHECK(isfinite(alone.estimate) && alone.lower <= alone.estimate, "%s", description);
			CHECK(scores[i].estimate == alone.estimate && scores[i].lower == alone.lower,
				  "%s: code %d", description, i);
			CHECK(link >= 0 && isfinite(link), "%s", description);
		}
	}
}

static void
test_runs_of_any_bytes(void)
{
	for_every_codec(check_runs_of_any_bytes);
}

static AnnPointKind
kind_of(float value)
{
	memset(row.vector, 0, codec.dims * sizeof(float));
	row.vector[codec.dims - 1] = value;
	return ann_codec_normalize(&codec, row.vector, row.point);
}

static void
check_point_kinds(void)
{
	bool cosine = codec.metric == ANN_METRIC_COSINE;

	CHECK(kind_of(0) == (cosine ? ANN_POINT_UNDEFINED : ANN_POINT_ORDINARY), "%s", description);
	CHECK(kind_of(1e-44F) == (cosine ? ANN_POINT_EXTREME : ANN_POINT_ORDINARY), "%s", description);
	CHECK(kind_of(1e-15F) == ANN_POINT_ORDINARY && kind_of(-1e15F) == ANN_POINT_ORDINARY, "%s",
		  description);
	CHECK(kind_of(1e18F) == ANN_POINT_EXTREME && kind_of(-3e38F) == ANN_POINT_EXTREME, "%s",
		  description);
	CHECK(kind_of(NAN) == ANN_POINT_EXTREME, "%s", description);
	CHECK(kind_of(-4) == ANN_POINT_ORDINARY && row.point[codec.dims - 1] == (cosine ? -1 : -4),
		  "%s", description);
}

static void
test_point_kinds(void)
{
	for_every_codec(check_point_kinds);
}

/* No 16 fixed levels leave less than 0.0979 of a bell curve, and even ones leave 0.108. */
static void
test_sq4_error(void)
{
	const int trials = 100;
	double sum = 0;

	use_codec(ANN_METRIC_L2, ANN_QUANTIZER_SQ4, 256);
	memset(&centre, 0, sizeof(centre));
	for (int trial = 0; trial < trials; trial++)
	{
		draw(&row, NULL, SHAPE_NORMAL, 1);
		encode(&row, code);
		sum += code->error / sqrtf(code->residual_square);
	}
	CHECK(codec.code_size == 144 && sum / trials < 0.096, "%g", sum / trials);
}

static void
test_auto(void)
{
	use_codec(ANN_METRIC_L2, ANN_QUANTIZER_AUTO, 32);
	CHECK(codec.quantizer == ANN_QUANTIZER_NONE && !codec.centred && codec.code_size == 144, "%s",
		  description);
	use_codec(ANN_METRIC_L2, ANN_QUANTIZER_AUTO, 33);
	CHECK(codec.quantizer == ANN_QUANTIZER_SQ8 && codec.centred && codec.code_size == 52, "%s",
		  description);
}

const UnitTest codec_tests[] = {
	{"the certain bound always holds", test_certain_bound},
	{"the certain bound is tight", test_tightness},
	{"the likely bound rarely fails, and is no looser than it must be", test_likely_bound},
	{"a code decodes to within its error", test_decoding},
	{"a point at its centre loses nothing", test_point_at_centre},
	{"the three link distances agree", test_link_distances},
	{"the origin has link distances under inner product", test_origin_under_inner_product},
	{"any bytes score as numbers, alike in runs and alone", test_runs_of_any_bytes},
	{"zero, tiny and huge vectors are told apart", test_point_kinds},
	{"sq4 loses less than fixed levels would", test_sq4_error},
	{"auto keeps floats only in few dimensions", test_auto},
	{NULL, NULL},
};
