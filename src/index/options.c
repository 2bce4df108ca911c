/*
 * options.c
 *	  Index options and settings.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "compat.h"
#include "filter/strategy.h"
#include "index/options.h"
#include "quant/codec.h"
#include "simd/simd.h"
#include "utils/builtins.h"
#include "utils/guc.h"

int ann_ef_search = ANN_DEFAULT_EF_SEARCH;
int ann_forced_strategy = ANN_STRATEGY_AUTO;
bool ann_enable_custom_scan = true;
bool ann_stream_cursors = false;

static const AnnOptions default_options = {
	.m = 16, .ef_construction = 64, .quantizer = ANN_QUANTIZER_AUTO};

static relopt_kind hnsw_kind;

static relopt_enum_elt_def quantizers[] = {{"auto", ANN_QUANTIZER_AUTO},
										   {"none", ANN_QUANTIZER_NONE},
										   {"sq8", ANN_QUANTIZER_SQ8},
										   {NULL, 0}};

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
define_options(void)
{
	hnsw_kind = add_reloption_kind();
	add_int_reloption(hnsw_kind, "m", "Half the number of edges that a node keeps.",
					  default_options.m, 2, 100, AccessExclusiveLock);
	add_int_reloption(hnsw_kind, "ef_construction",
					  "Number of candidates that a node's edges are chosen from.",
					  default_options.ef_construction, 4, 1000, AccessExclusiveLock);
	add_enum_reloption(hnsw_kind, "quantizer", "Kind of code that steers a search.", quantizers,
					   default_options.quantizer,
					   "Valid values are \"auto\", \"none\", and \"sq8\".", AccessExclusiveLock);
}

static void
define_hnsw_settings(void)
{
	static const char *const no_effect = "Accepted for compatibility, and has no effect.";

	DefineCustomIntVariable("hnsw.ef_search", "Sets how widely a search looks.",
							"More gives better recall and slower queries.", &ann_ef_search,
							ANN_DEFAULT_EF_SEARCH, 1, 1000, PGC_USERSET, GUC_EXPLAIN, NULL, NULL,
							NULL);
	DefineCustomEnumVariable("hnsw.iterative_scan", no_effect, NULL, &unused_iterative_scan, 0,
							 iterative_scans, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("hnsw.max_scan_tuples", no_effect, NULL, &unused_max_scan_tuples, 20000,
							1, PG_INT32_MAX, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomRealVariable("hnsw.scan_mem_multiplier", no_effect, NULL,
							 &unused_scan_mem_multiplier, 1, 1, 1000, PGC_USERSET, 0, NULL, NULL,
							 NULL);
	MarkGUCPrefixReserved("hnsw");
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
ann_options_init(void)
{
	define_options();
	define_hnsw_settings();
	define_annpg_settings();
}

bytea *
ann_parse_options(Datum reloptions, bool validate)
{
	static const relopt_parse_elt table[] = {
		{"m", RELOPT_TYPE_INT, offsetof(AnnOptions, m)},
		{"ef_construction", RELOPT_TYPE_INT, offsetof(AnnOptions, ef_construction)},
		{"quantizer", RELOPT_TYPE_ENUM, offsetof(AnnOptions, quantizer)}};

	return build_reloptions(reloptions, validate, hnsw_kind, sizeof(AnnOptions), table,
							lengthof(table));
}

/* As they are now.  What the index was built with is in its metapage. */
const AnnOptions *
ann_index_options(Relation index)
{
	return index->rd_options ? (const AnnOptions *) index->rd_options : &default_options;
}
