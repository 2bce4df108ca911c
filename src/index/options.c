/*
 * options.c
 *	  The options of hnsw and of diskann, and what they mean to the engine.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/reloptions.h"
#include "index/options.h"

#define DEFAULT_M 16
#define DEFAULT_EF_CONSTRUCTION 64
#define DEFAULT_NEIGHBOURS 50
#define DEFAULT_SEARCH_LIST_SIZE 100
#define DEFAULT_ALPHA 1.2

/* A list has no room for more, so a greater num_neighbors means this many. */
#define MAX_DEGREE 200

/* As rd_options holds them.  Each method fills in its own. */
typedef struct StoredOptions
{
	int32 vl_len_;
	int quantizer; /* AnnQuantizer */
	int subvectors;
	int ef_construction; /* diskann's search_list_size */
	int m;
	int neighbours; /* -1 for the default */
	double alpha;
	int layout; /* the AnnQuantizer that storage_layout stands for */
	int ignored;
} StoredOptions;

static const StoredOptions hnsw_defaults = {.ef_construction = DEFAULT_EF_CONSTRUCTION,
											.m = DEFAULT_M};
static const StoredOptions diskann_defaults = {
	.ef_construction = DEFAULT_SEARCH_LIST_SIZE, .neighbours = -1, .alpha = DEFAULT_ALPHA};

static relopt_kind hnsw_kind;
static relopt_kind diskann_kind;

static relopt_enum_elt_def quantizers[] = {{"auto", ANN_QUANTIZER_AUTO},
										   {"none", ANN_QUANTIZER_NONE},
										   {"sq8", ANN_QUANTIZER_SQ8},
										   {"sq4", ANN_QUANTIZER_SQ4},
										   {"binary", ANN_QUANTIZER_BINARY},
										   {"pq", ANN_QUANTIZER_PQ},
										   {NULL, 0}};

static relopt_enum_elt_def layouts[] = {{"memory_optimized", ANN_QUANTIZER_AUTO},
										{"bq_compression", ANN_QUANTIZER_AUTO},
										{"plain", ANN_QUANTIZER_NONE},
										{NULL, 0}};

void
ann_options_init(void)
{
	const LOCKMODE lock = AccessExclusiveLock;

	hnsw_kind = add_reloption_kind();
	diskann_kind = add_reloption_kind();

	add_enum_reloption(
		hnsw_kind | diskann_kind, "quantizer", "Kind of code that steers a search.", quantizers,
		ANN_QUANTIZER_AUTO,
		"Valid values are \"auto\", \"none\", \"sq8\", \"sq4\", \"binary\", and \"pq\".", lock);
	add_int_reloption(hnsw_kind | diskann_kind, "pq_subvectors",
					  "Bytes of a pq code, or 0 for the default.", 0, 0, ANN_MAX_DIMS, lock);

	add_int_reloption(hnsw_kind, "m", "Half the number of edges that a node keeps.", DEFAULT_M, 2,
					  MAX_DEGREE / 2, lock);
	add_int_reloption(hnsw_kind, "ef_construction",
					  "Number of candidates that a node's edges are chosen from.",
					  DEFAULT_EF_CONSTRUCTION, 4, 1000, lock);

	add_int_reloption(diskann_kind, "num_neighbors", "Number of edges that a node keeps.", -1, -1,
					  1000, lock);
	add_int_reloption(diskann_kind, "search_list_size",
					  "Number of candidates that a node's edges are chosen from.",
					  DEFAULT_SEARCH_LIST_SIZE, 10, 1000, lock);
	add_real_reloption(diskann_kind, "max_alpha",
					   "How much closer a detour must be to replace an edge.", DEFAULT_ALPHA, 1, 5,
					   lock);
	add_enum_reloption(diskann_kind, "storage_layout", "Whether vectors are quantized.", layouts,
					   ANN_QUANTIZER_AUTO, "Valid values are \"memory_optimized\" and \"plain\".",
					   lock);
	add_int_reloption(diskann_kind, "num_dimensions", ANN_NO_EFFECT, 0, 0, 5000, lock);
	add_int_reloption(diskann_kind, "num_bits_per_dimension", ANN_NO_EFFECT, 0, 0, 32, lock);
}

static void
refuse_options(const char *message, const char *detail)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_internal("%s", message),
					errdetail_internal("%s", detail)));
}

static StoredOptions *
parse_options(Datum reloptions, bool validate, relopt_kind kind, const relopt_parse_elt *table,
			  int count)
{
	StoredOptions *options =
		build_reloptions(reloptions, validate, kind, sizeof(StoredOptions), table, count);

	if (validate && options->subvectors != 0 && options->quantizer != ANN_QUANTIZER_PQ)
		refuse_options("pq_subvectors needs quantizer = pq", "No other quantizer has subvectors.");
	return options;
}

bytea *
ann_parse_hnsw_options(Datum reloptions, bool validate)
{
	static const relopt_parse_elt table[] = {
		{"quantizer", RELOPT_TYPE_ENUM, offsetof(StoredOptions, quantizer)},
		{"pq_subvectors", RELOPT_TYPE_INT, offsetof(StoredOptions, subvectors)},
		{"m", RELOPT_TYPE_INT, offsetof(StoredOptions, m)},
		{"ef_construction", RELOPT_TYPE_INT, offsetof(StoredOptions, ef_construction)}};
	StoredOptions *options = parse_options(reloptions, validate, hnsw_kind, table, lengthof(table));

	if (validate && options->ef_construction < 2 * options->m)
		refuse_options("ef_construction must be at least 2 * m",
					   psprintf("It is %d, and m is %d.", options->ef_construction, options->m));
	return (bytea *) options;
}

bytea *
ann_parse_diskann_options(Datum reloptions, bool validate)
{
	static const relopt_parse_elt table[] = {
		{"quantizer", RELOPT_TYPE_ENUM, offsetof(StoredOptions, quantizer)},
		{"pq_subvectors", RELOPT_TYPE_INT, offsetof(StoredOptions, subvectors)},
		{"num_neighbors", RELOPT_TYPE_INT, offsetof(StoredOptions, neighbours)},
		{"search_list_size", RELOPT_TYPE_INT, offsetof(StoredOptions, ef_construction)},
		{"max_alpha", RELOPT_TYPE_REAL, offsetof(StoredOptions, alpha)},
		{"storage_layout", RELOPT_TYPE_ENUM, offsetof(StoredOptions, layout)},
		{"num_dimensions", RELOPT_TYPE_INT, offsetof(StoredOptions, ignored)},
		{"num_bits_per_dimension", RELOPT_TYPE_INT, offsetof(StoredOptions, ignored)}};
	StoredOptions *options =
		parse_options(reloptions, validate, diskann_kind, table, lengthof(table));

	if (validate && options->neighbours != -1 && options->neighbours < 10)
		refuse_options("num_neighbors must be -1 or at least 10",
					   psprintf("It is %d.", options->neighbours));
	if (validate && options->layout != ANN_QUANTIZER_AUTO &&
		options->quantizer != ANN_QUANTIZER_AUTO && options->quantizer != options->layout)
		refuse_options("storage_layout and quantizer contradict each other",
					   "The plain layout means quantizer = none.");
	return (bytea *) options;
}

bool
ann_index_is_diskann(Relation index)
{
	return index->rd_indam->amoptions == ann_parse_diskann_options;
}

/* As they are now.  What the index was built with is in its metapage. */
AnnOptions
ann_index_options(Relation index)
{
	bool diskann = ann_index_is_diskann(index);
	const StoredOptions *stored = (const StoredOptions *) index->rd_options;
	AnnOptions options;

	if (stored == NULL)
		stored = diskann ? &diskann_defaults : &hnsw_defaults;
	options = (AnnOptions){2 * stored->m, stored->ef_construction, DEFAULT_ALPHA, stored->quantizer,
						   stored->subvectors};
	if (diskann)
	{
		options.degree =
			stored->neighbours > 0 ? Min(stored->neighbours, MAX_DEGREE) : DEFAULT_NEIGHBOURS;
		options.ef_construction = Max(options.ef_construction, options.degree);
		options.alpha = (float) stored->alpha;
		if (options.quantizer == ANN_QUANTIZER_AUTO)
			options.quantizer = stored->layout;
	}
	return options;
}

const char *
ann_quantizer_name(AnnQuantizer quantizer)
{
	const relopt_enum_elt_def *named = quantizers;

	/* No option names these. */
	if (quantizer == ANN_QUANTIZER_BITS)
		return "bits";
	if (quantizer == ANN_QUANTIZER_SPARSE)
		return "sparse";

	while (named->string_val != NULL && named->symbol_val != (int) quantizer)
		named++;
	return named->string_val;
}
