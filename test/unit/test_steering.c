/*
 * test_steering.c
 *	  Properties of the binary and pq codecs, and of pq's codebooks.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "quant/pq.h"
#include "unit.h"

#define MOST_DIMS 200
#define ROWS 1200
#define CLUSTERS 20

typedef struct Setting
{
	AnnQuantizer quantizer;
	int dims;
	int subvectors;
	bool trained;
} Setting;

static AnnCodec codec, fine;
static char description[100];
static float rows[ROWS][MOST_DIMS];
static float centre[MOST_DIMS], query[MOST_DIMS], scratch[ANN_MAX_DIMS];
static int8_t sample[ROWS * MOST_DIMS];
static float *codebook;
static void *code;
static AnnProbe *probe;

static void
read_row(void *argument, int index, float *point)
{
	(void) argument;
	memcpy(point, rows[index], codec.dims * sizeof(float));
}

/* Clusters, whose later dimensions vary less. */
static void
draw_rows(float scale)
{
	memset(centre, 0, sizeof(centre));
	for (int row = 0; row < ROWS; row++)
	{
		for (int i = 0; i < codec.dims; i++)
			rows[row][i] = (row < CLUSTERS ? scale : rows[row % CLUSTERS][i]) +
						   scale * random_normal() / (1 + 0.05F * i);
	}
	for (int row = 0; row < ROWS; row++)
	{
		ann_codec_normalize(&codec, rows[row], rows[row]);
		for (int i = 0; i < codec.dims; i++)
			centre[i] += rows[row][i] / ROWS;
	}
}

static void
train(int count, float *result)
{
	ann_pq_train_begin(&codec, read_row, NULL, count, sample, result, scratch);
	for (int subspace = 0; subspace < codec.subvectors; subspace++)
		ann_pq_train_subspace(&codec, sample, count, subspace, result);
}

static void
use_setting(AnnMetric metric, Setting setting, float scale)
{
	snprintf(description, sizeof(description),
			 "metric %d, quantizer %d, %d dims in %d, trained %d, scale %g", metric,
			 setting.quantizer, setting.dims, setting.subvectors, setting.trained, scale);
	ann_codec_init(&codec, metric, setting.quantizer, setting.dims, random_bits());
	if (setting.quantizer == ANN_QUANTIZER_PQ)
		ann_codec_init_pq(&codec, metric, setting.dims, setting.subvectors, codec.seed);
	ann_codec_init(&fine, metric, random_between(ANN_QUANTIZER_SQ8, ANN_QUANTIZER_SQ4),
				   setting.dims, codec.seed);
	code = guarded(0, 1, codec.code_size, 1);
	codebook = guarded(1, 1, codec.centre_size, 1);
	probe = guarded(2, 1, codec.probe_size, 1);

	draw_rows(scale);
	if (setting.quantizer == ANN_QUANTIZER_BINARY)
		memcpy(codebook, centre, codec.centre_size);
	else if (setting.trained)
		train(ROWS / 2, codebook);
	else
		ann_pq_seed_codebook(&codec, centre, codebook);
}

static void
for_every_setting(void (*check)(void))
{
	static const Setting settings[] = {
		{ANN_QUANTIZER_BINARY, 32, 0, false}, {ANN_QUANTIZER_BINARY, 131, 0, false},
		{ANN_QUANTIZER_PQ, 64, 0, false},     {ANN_QUANTIZER_PQ, 131, 20, false},
		{ANN_QUANTIZER_PQ, 61, 7, true},      {ANN_QUANTIZER_PQ, 45, 6, true},
		{ANN_QUANTIZER_PQ, 127, 2, true},     {ANN_QUANTIZER_PQ, 5, 4, true},
	};
	static const float scales[] = {1, 1e-12F, 1e12F};

	for (AnnMetric metric = ANN_METRIC_L2; metric <= ANN_METRIC_COSINE; metric++)
		for (int i = 0; i < lengthof(settings); i++)
		{
			use_setting(metric, settings[i], scales[(i + metric) % lengthof(scales)]);
			check();
		}
}

static void
derive(const float *point)
{
	AnnCodeHeader *fine_code = guarded(3, 1, fine.code_size, 1);

	ann_codec_encode(&fine, point, centre, 3, fine_code, scratch);
	ann_codec_derive(&codec, &fine, fine_code, centre, codebook, 5, code, scratch);
	CHECK(ann_code_epoch(&codec, code) == (codec.quantizer == ANN_QUANTIZER_PQ ? 5 : 3), "%s",
		  description);
}

static AnnScore
score_for(const float *point, AnnProbePurpose purpose)
{
	ann_codec_prepare(&codec, point, codebook, purpose, probe, scratch);
	return ann_codec_score(probe, code);
}

static double
exact_key(const float *a, const float *b)
{
	double sum = 0;

	for (int i = 0; i < codec.dims; i++)
		sum += codec.metric == ANN_METRIC_IP ? -(double) a[i] * b[i] : pow((double) a[i] - b[i], 2);
	return sum;
}

/* Rows that training did not see, against others of their cluster. */
static void
check_likely_bound(void)
{
	const int trials = 300;
	int failures = 0;
	double errors = 0, gaps = 0;

	for (int row = ROWS - trials; row < ROWS; row++)
	{
		double key = exact_key(rows[row], rows[row - CLUSTERS]);
		AnnScore score;

		derive(rows[row]);
		score = score_for(rows[row - CLUSTERS], ANN_PROBE_LIKELY);
		failures += score.lower > key;
		errors += fabs(score.estimate - key);
		gaps += score.estimate - score.lower;
	}
	CHECK(failures <= trials / 100, "%s: %d", description, failures);

	/* Three standard errors are 3.8 mean errors, unless a product's query leans along the row. */
	if (codec.dims >= 32 && codec.metric != ANN_METRIC_IP)
		CHECK(gaps <= 6 * errors, "%s: %g", description, gaps / errors);
}

static void
test_likely_bound(void)
{
	for_every_setting(check_likely_bound);
}

/* The error is orthogonal to the residual, so a row's own estimate is all but exact. */
static void
check_own_estimate(void)
{
	for (int row = 0; row < 20; row++)
	{
		const float *point = rows[row];
		double size = ann_kernels.l2_squared(point, centre, codec.dims);
		float estimate;

		if (codec.metric == ANN_METRIC_IP)
			size += ann_kernels.dot(point, point, codec.dims);
		encode_any(&codec, point, codebook, code, scratch);
		estimate = score_for(point, ANN_PROBE_LIKELY).estimate;
		if (codec.metric != ANN_METRIC_IP || codec.quantizer == ANN_QUANTIZER_PQ)
			CHECK(fabs(estimate - exact_key(point, point)) < 0.02 * size, "%s: %g", description,
				  estimate / size);
	}
}

static void
test_own_estimate(void)
{
	for_every_setting(check_own_estimate);
}

static void
check_link_distances(void)
{
	double estimates = 0, exact = 0;

	for (int row = 0; row < 100; row++)
	{
		derive(rows[row]);
		estimates += score_for(rows[row + 101], ANN_PROBE_LINK).estimate;
		exact += ann_codec_link_distance_points(&codec, rows[row], rows[row + 101]);
	}

	/* Trained centroids lean towards the data, and so do their errors. */
	CHECK(fabs(estimates / exact - 1) <
			  (codec.dims > 32 * codec.subvectors && codec.subvectors > 0 ? 0.25 : 0.1),
		  "%s: %g", description, estimates / exact);
}

static void
test_link_distances(void)
{
	for_every_setting(check_link_distances);
}

/* Data may drift away from all that a codebook has seen, or have been all alike. */
static void
test_strange_points(void)
{
	static const float scales[] = {0, 1e-25F, 1e-3F, 1, 1e14F};

	use_setting(ANN_METRIC_L2, (Setting){ANN_QUANTIZER_PQ, 40, 5, true}, 1);
	for (int count = 1; count <= ROWS; count *= 30)
	{
		int failures = 0;

		train(count, codebook);
		for (int trial = 0; trial < 200; trial++)
		{
			float scale = scales[trial % lengthof(scales)];
			float point[MOST_DIMS];

			for (int i = 0; i < codec.dims; i++)
			{
				point[i] = codebook[i] + scale * (float) i * random_normal();
				query[i] = point[i] + scale * random_normal();
			}
			encode_any(&codec, point, codebook, code, scratch);
			failures += score_for(query, ANN_PROBE_LIKELY).lower > exact_key(point, query);
		}
		CHECK(failures <= 2, "trained on %d: %d", count, failures);
	}
}

static void
check_runs_of_any_bytes(void)
{
	int count = random_between(129, 140);
	char *codes = guarded(3, 1, count, codec.code_size);
	AnnScore scores[140];

	if (codec.quantizer == ANN_QUANTIZER_PQ && random_between(0, 1))
		fill_random_bytes(codebook, codec.centre_size);
	encode_any(&codec, rows[0], codebook, codes, scratch);
	ann_codec_prepare(&codec, rows[1], codebook, ANN_PROBE_LIKELY, probe, scratch);
	ann_codec_score_run(probe, codes, count, scores);
	for (int i = 0; i < count; i++)
	{
		AnnScore alone = ann_codec_score(probe, codes + i * codec.code_size);

		CHECK(isfinite(alone.estimate) && alone.lower <= alone.estimate, "%s", description);
		CHECK(scores[i].estimate == alone.estimate && scores[i].lower == alone.lower, "%s: code %d",
			  description, i);
	}
}

static void
test_runs_of_any_bytes(void)
{
	for_every_setting(check_runs_of_any_bytes);
}

static double
mean_error(void)
{
	double sum = 0;

	ann_codec_prepare(&codec, rows[0], codebook, ANN_PROBE_LIKELY, probe, scratch);
	for (int row = ROWS - 200; row < ROWS; row++)
	{
		encode_any(&codec, rows[row], codebook, code, scratch);
		sum += fabs(ann_codec_score(probe, code).estimate - exact_key(rows[0], rows[row]));
	}
	return sum;
}

static void
test_training(void)
{
	float *reversed;
	double seeded;

	use_setting(ANN_METRIC_L2, (Setting){ANN_QUANTIZER_PQ, 50, 7, false}, 1);

	/* What there is to learn is that dimensions go together. */
	for (int row = 0; row < ROWS; row++)
		for (int i = codec.dims - 1; i >= 0; i--)
			rows[row][i] = rows[row][i / 4];
	seeded = mean_error();
	train(ROWS - 200, codebook);
	CHECK(mean_error() < 0.85 * seeded, "%g of the seeded error", mean_error() / seeded);

	reversed = guarded(3, 1, codec.centre_size, 1);
	ann_pq_train_begin(&codec, read_row, NULL, ROWS - 200, sample, reversed, scratch);
	for (int subspace = codec.subvectors - 1; subspace >= 0; subspace--)
		ann_pq_train_subspace(&codec, sample, ROWS - 200, subspace, reversed);
	CHECK(memcmp(codebook, reversed, codec.centre_size) == 0, "in another order");
}

/* A dimension that no subspace covered, or that two did, would spoil a row's own estimate. */
static void
test_every_split(void)
{
	for (int dims = 1; dims <= 14; dims++)
		for (int subvectors = 1; subvectors <= dims; subvectors++)
		{
			use_setting(ANN_METRIC_IP, (Setting){ANN_QUANTIZER_PQ, dims, subvectors, false}, 1);
			CHECK(codec.code_size == subvectors + 4, "%s", description);
			check_own_estimate();
		}
}

static void
test_most_dimensions(void)
{
	static float point[ANN_MAX_DIMS];
	double square;

	fill_normal(point, ANN_MAX_DIMS);
	square = ann_kernels.dot(point, point, ANN_MAX_DIMS);
	for (int subvectors = ANN_MAX_DIMS / 64; subvectors <= 2000; subvectors *= 8)
	{
		ann_codec_init_pq(&codec, ANN_METRIC_IP, ANN_MAX_DIMS, subvectors, 1);
		code = guarded(0, 1, codec.code_size, 1);
		probe = guarded(2, 1, codec.probe_size, 1);
		codebook = malloc(codec.centre_size);
		ann_pq_seed_codebook(&codec, NULL, codebook);
		encode_any(&codec, point, codebook, code, scratch);
		CHECK(fabs(score_for(point, ANN_PROBE_LIKELY).estimate / -square - 1) < 0.02,
			  "%d subvectors", subvectors);
		free(codebook);
	}
}

static void
test_sizes_and_refusals(void)
{
	ann_codec_init(&codec, ANN_METRIC_L2, ANN_QUANTIZER_BINARY, 768, 1);
	CHECK(codec.code_size == 112, "%d", codec.code_size);
	ann_codec_init(&codec, ANN_METRIC_L2, ANN_QUANTIZER_PQ, 768, 1);
	CHECK(codec.code_size == 100 && codec.centre_size < 200000, "%d", codec.centre_size);

	for (AnnQuantizer quantizer = ANN_QUANTIZER_AUTO; quantizer <= ANN_QUANTIZER_PQ; quantizer++)
	{
		CHECK(!ann_codec_refusal(ANN_METRIC_L1, quantizer, 99, 0) ==
				  (quantizer <= ANN_QUANTIZER_SQ8),
			  "%d", quantizer);
		CHECK(!ann_codec_refusal(ANN_METRIC_IP, quantizer, 31, 0) ==
				  (quantizer != ANN_QUANTIZER_BINARY),
			  "%d", quantizer);
	}
	for (int subvectors = 1; subvectors <= 130; subvectors++)
		CHECK(!ann_codec_refusal(ANN_METRIC_L2, ANN_QUANTIZER_PQ, 129, subvectors) ==
				  (subvectors >= 3 && subvectors <= 129),
			  "%d", subvectors);
}

const UnitTest steering_tests[] = {
	{"a steering code's likely bound rarely fails, and is not loose", test_likely_bound},
	{"a steering code estimates its own point", test_own_estimate},
	{"steering codes estimate link distances", test_link_distances},
	{"the bound holds for points unlike those trained on", test_strange_points},
	{"any steering codes and codebooks score as numbers", test_runs_of_any_bytes},
	{"training helps, and its order does not matter", test_training},
	{"dimensions split into any number of subvectors", test_every_split},
	{"pq's sums do not overflow", test_most_dimensions},
	{"sizes and refusals are as documented", test_sizes_and_refusals},
	{NULL, NULL},
};
