/*
 * microbench.c
 *	  Times the hot kernels and codec calls on data that is in cache.
 *
 * Prints the best of many short runs, which a busy machine disturbs least.
 * An argument names the kernel set; the default is the best at hand.
 */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "quant/pq.h"
#include "unit.h"

#define ROWS 32
#define LEAF_ROWS 512
#define MOST_DIMS 1536
#define REPEATS 50

static const int all_dims[] = {100, 128, 384, 768, MOST_DIMS};

static AnnCodec codec;
static _Alignas(64) float points[ROWS][MOST_DIMS];
static _Alignas(64) float centre[70 * MOST_DIMS]; /* or a codebook */
static _Alignas(64) float scratch[MOST_DIMS];
static _Alignas(64) uint16_t halves[ROWS][MOST_DIMS];
static _Alignas(64) char codes[ROWS * (sizeof(AnnCodeHeader) + MOST_DIMS)];
static _Alignas(64) char probe_space[70 * MOST_DIMS];
static _Alignas(64) int8_t leaf[LEAF_ROWS * MOST_DIMS];
static _Alignas(64) int8_t packed[LEAF_ROWS * MOST_DIMS];
static _Alignas(64) int32_t gram[LEAF_ROWS * LEAF_ROWS];
static AnnScore scores[ROWS];

/* As badly aligned as palloc may leave it. */
static AnnProbe *const probe = (AnnProbe *) (probe_space + 8);

static void *
code_of(int row)
{
	return codes + row * codec.code_size;
}

static int
stride(void)
{
	return (codec.dims + ANN_MATMUL_STRIDE_UNIT - 1) / ANN_MATMUL_STRIDE_UNIT *
		   ANN_MATMUL_STRIDE_UNIT;
}

static void
run_l2(int row)
{
	ann_kernels.l2_squared(points[row % 2], centre, codec.dims);
}

static void
run_cosine(int row)
{
	ann_kernels.cosine(points[row % 2], centre, codec.dims);
}

static void
run_half_l2(int row)
{
	ann_kernels.half_l2_squared(halves[row % 2], halves[2], codec.dims);
}

static void
run_hamming(int row)
{
	ann_kernels.hamming((uint8_t *) halves[row], (uint8_t *) halves[0], codec.dims / 8);
}

static void
run_rotate(int row)
{
	ann_codec_rotate(&codec, points[row % 2]);
}

static void
run_encode(int row)
{
	encode_any(&codec, points[row], centre, code_of(row), scratch);
}

static void
run_prepare(int row)
{
	ann_codec_prepare(&codec, points[row], centre, ANN_PROBE_LIKELY, probe, scratch);
}

static void
run_score(int row)
{
	scores[row] = ann_codec_score(probe, code_of(row));
}

static void
run_score_run(void)
{
	for (int i = 0; i < 1024; i += ROWS)
		ann_codec_score_run(probe, code_of(0), ROWS, scores);
}

static void
run_link_distance(int row)
{
	link_between(&codec, code_of(0), code_of(row));
}

static void
run_pack(void)
{
	ann_matmul_pack(leaf, LEAF_ROWS, stride(), packed);
}

static void
run_matmul(void)
{
	ann_kernels.matmul(leaf, LEAF_ROWS, packed, LEAF_ROWS, stride(), gram, LEAF_ROWS);
}

/* Either "each" is called for every row, or "whole" does "units" of work at once. */
typedef struct Benchmark
{
	const char *name;
	void (*each)(int row);
	void (*whole)(void);
	int units;
} Benchmark;

static double
nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec * 1e9 + (double) now.tv_nsec;
}

static double
best_time(const Benchmark *benchmark)
{
	double best = INFINITY;

	for (int repeat = 0; repeat < REPEATS; repeat++)
	{
		double start = nanoseconds();

		if (benchmark->whole)
			benchmark->whole();
		else
			for (int i = 0; i < benchmark->units; i++)
				benchmark->each(i % ROWS);
		best = fmin(best, nanoseconds() - start);
	}
	return best / benchmark->units;
}

static void
set_up(AnnQuantizer quantizer, int dims)
{
	ann_codec_init(&codec, ANN_METRIC_L2, quantizer, dims, 1);
	fill_normal(centre, dims);
	if (quantizer == ANN_QUANTIZER_PQ)
		ann_pq_seed_codebook(&codec, NULL, centre);
	for (int row = 0; row < ROWS; row++)
	{
		fill_normal(points[row], dims);
		ann_kernels.float_to_half(points[row], halves[row], dims);
		run_encode(row);
	}
	run_prepare(0);
	run_pack();
}

static void
print_row(const char *prefix, AnnQuantizer quantizer, const Benchmark *benchmark)
{
	printf("\n%-7s%-20s", prefix, benchmark->name);
	for (int d = 0; d < lengthof(all_dims); d++)
	{
		set_up(quantizer, all_dims[d]);
		printf("%9.2f", best_time(benchmark));
	}
}

int
main(int argc, char **argv)
{
	static const Benchmark kernels[] = {
		{"l2_squared", run_l2, NULL, 1024},
		{"cosine", run_cosine, NULL, 1024},
		{"half_l2_squared", run_half_l2, NULL, 1024},
		{"hamming", run_hamming, NULL, 1024},
		{"rotate", run_rotate, NULL, 128},
		{"matmul_pack, a row", NULL, run_pack, LEAF_ROWS},
		{"matmul, an output", NULL, run_matmul, LEAF_ROWS * LEAF_ROWS},
	};
	static const Benchmark codecs[] = {
		{"encode", run_encode, NULL, 32},
		{"prepare", run_prepare, NULL, 32},
		{"score", run_score, NULL, 1024},
		{"score_run, a code", NULL, run_score_run, 1024},
	};
	static const Benchmark link = {"link_distance", run_link_distance, NULL, 1024};
	static const char *const names[] = {[ANN_QUANTIZER_SQ8] = "sq8", "sq4", "binary", "pq"};

	for (int cap = ANN_SIMD_PORTABLE; cap <= ANN_SIMD_AVX512; cap++)
	{
		ann_simd_select(cap);
		if (argc > 1 && strcmp(argv[1], ann_kernels.name) == 0)
			break;
	}
	for (int i = 0; i < lengthof(leaf); i++)
		leaf[i] = (int8_t) random_between(-ANN_MATMUL_MAX, ANN_MATMUL_MAX);

	printf("%-15s ns; dims:  ", ann_kernels.name);
	for (int d = 0; d < lengthof(all_dims); d++)
		printf("%9d", all_dims[d]);
	for (int i = 0; i < lengthof(kernels); i++)
		print_row("", ANN_QUANTIZER_SQ8, &kernels[i]);
	for (AnnQuantizer quantizer = ANN_QUANTIZER_SQ8; quantizer <= ANN_QUANTIZER_PQ; quantizer++)
	{
		for (int i = 0; i < lengthof(codecs); i++)
			print_row(names[quantizer], quantizer, &codecs[i]);
		if (!ann_quantizer_steers(quantizer))
			print_row(names[quantizer], quantizer, &link);
	}
	printf("\n");
	return 0;
}
