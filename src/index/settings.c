/*
 * settings.c
 *	  Configuration parameters.
 */
#include "postgres.h"

#include "compat.h"
#include "filter/strategy.h"
#include "index/options.h"
#include "simd/simd.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#define DEFAULT_EF_SEARCH 40
#define DEFAULT_SEARCH_LIST_SIZE 100

int ann_forced_strategy = ANN_STRATEGY_AUTO;
bool ann_enable_custom_scan = true;
bool ann_stream_cursors = false;

static int ef_search = DEFAULT_EF_SEARCH;
static int search_list_size = DEFAULT_SEARCH_LIST_SIZE;

static const struct config_enum_entry strategies[] = {
	{"auto", ANN_STRATEGY_AUTO, false},
	{"walk", ANN_STRATEGY_WALK, false},
	{"acorn", ANN_STRATEGY_ACORN, false},
	{"exhaustive", ANN_STRATEGY_EXHAUSTIVE, false},
	{NULL, 0, false}};

static const struct config_enum_entry simd_caps[] = {{"portable", ANN_SIMD_PORTABLE, false},
													 {"neon", ANN_SIMD_NEON, false},
													 {"avx2", ANN_SIMD_AVX2, false},
													 {"avx512", ANN_SIMD_AVX512, false},
													 {NULL, 0, false}};

static int simd_cap = ANN_SIMD_AVX512;

/* Applications set these for pgvector.  Scans here always go on until they are done. */
static const struct config_enum_entry iterative_scans[] = {
	{"off", 0, false}, {"relaxed_order", 1, false}, {"strict_order", 2, false}, {NULL, 0, false}};

static int unused_iterative_scan = 0;
static int unused_max_scan_tuples = 20000;
static double unused_scan_mem_multiplier = 1;

/* And these for pgvectorscale.  Here the error bound decides what is rescored. */
static int unused_query_rescore = 50;
static double unused_flush_interval = 0.05;
static int unused_start_nodes = 1024;
static int unused_min_vectors = 65536;
static int unused_workers = -1;

static void
assign_simd_cap(int cap, void *extra)
{
	ann_simd_select(cap);
}

PG_FUNCTION_INFO_V1(ann_simd_name);

Datum
ann_simd_name(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(ann_kernels.name));
}

static void
define_hnsw_settings(void)
{
	DefineCustomIntVariable("hnsw.ef_search", "Sets how widely a search looks.",
							"More gives better recall and slower queries.", &ef_search,
							DEFAULT_EF_SEARCH, 1, 1000, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomEnumVariable("hnsw.iterative_scan", ANN_NO_EFFECT, NULL, &unused_iterative_scan, 0,
							 iterative_scans, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("hnsw.max_scan_tuples", ANN_NO_EFFECT, NULL, &unused_max_scan_tuples,
							20000, 1, PG_INT32_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomRealVariable("hnsw.scan_mem_multiplier", ANN_NO_EFFECT, NULL,
							 &unused_scan_mem_multiplier, 1, 1, 1000, PGC_USERSET, 0, NULL, NULL,
							 NULL);
	MarkGUCPrefixReserved("hnsw");
}

static void
define_diskann_settings(void)
{
	DefineCustomIntVariable("diskann.query_search_list_size", "Sets how widely a search looks.",
							"More gives better recall and slower queries.", &search_list_size,
							DEFAULT_SEARCH_LIST_SIZE, 1, 10000, PGC_USERSET, GUC_EXPLAIN, NULL,
							NULL, NULL);
	DefineCustomIntVariable("diskann.query_rescore", ANN_NO_EFFECT, NULL, &unused_query_rescore, 50,
							0, 1000, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomRealVariable("diskann.parallel_flush_interval", ANN_NO_EFFECT, NULL,
							 &unused_flush_interval, 0.05, 0, 1, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("diskann.parallel_initial_start_nodes_count", ANN_NO_EFFECT, NULL,
							&unused_start_nodes, 1024, 1, 10000, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("diskann.min_vectors_for_parallel_build", ANN_NO_EFFECT, NULL,
							&unused_min_vectors, 65536, 1, PG_INT32_MAX, PGC_SUSET, 0, NULL, NULL,
							NULL);
	DefineCustomIntVariable("diskann.force_parallel_workers", ANN_NO_EFFECT, NULL, &unused_workers,
							-1, -1, 1024, PGC_SUSET, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("diskann");
}

static void
define_annpg_settings(void)
{
	DefineCustomEnumVariable("annpg.strategy", "Sets how a scan starts.",
							 "Meant for tests and benchmarks.", &ann_forced_strategy,
							 ANN_STRATEGY_AUTO, strategies, PGC_USERSET, GUC_EXPLAIN, NULL, NULL,
							 NULL);
	DefineCustomBoolVariable(
		"annpg.enable_custom_scan", "Enables the planner's use of ANN index scans.", NULL,
		&ann_enable_custom_scan, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomBoolVariable("annpg.stream_cursors", "Lets a cursor without LIMIT walk the graph.",
							 "Its first rows come sooner, but a few near rows may never come.",
							 &ann_stream_cursors, false, PGC_USERSET, GUC_EXPLAIN, NULL, NULL,
							 NULL);
	DefineCustomEnumVariable("annpg.simd", "Sets the highest instruction set to use.", NULL,
							 &simd_cap, ANN_SIMD_AVX512, simd_caps, PGC_SUSET, 0, NULL,
							 assign_simd_cap, NULL);
	MarkGUCPrefixReserved("annpg");
}

void
ann_settings_init(void)
{
	define_hnsw_settings();
	define_diskann_settings();
	define_annpg_settings();
}

/* The name of the setting that widens this index's searches. */
const char *
ann_index_beam_setting(Relation index)
{
	return ann_index_is_diskann(index) ? "diskann.query_search_list_size" : "hnsw.ef_search";
}

/* That setting, as a multiple of its default. */
float
ann_index_effort(Relation index)
{
	if (ann_index_is_diskann(index))
		return (float) search_list_size / DEFAULT_SEARCH_LIST_SIZE;
	return (float) ef_search / DEFAULT_EF_SEARCH;
}
