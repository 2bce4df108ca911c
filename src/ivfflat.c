/*
 * ivfflat.c
 *	  The ivfflat access method, which is hnsw under another name.
 *
 * It lets dumps and migrations written for pgvector run.  Its option and its
 * settings describe inverted lists, so they are checked and then ignored.
 */
#include "postgres.h"

#include "access/reloptions.h"
#include "builder/build.h"
#include "compat.h"
#include "index/options.h"
#include "methods.h"
#include "utils/guc.h"
#include "utils/rel.h"

#define MAX_LISTS 32768

typedef struct IvfflatOptions
{
	int32 vl_len_;
	int lists;
} IvfflatOptions;

static relopt_kind ivfflat_kind;

static const struct config_enum_entry iterative_scans[] = {
	{"off", 0, false}, {"relaxed_order", 1, false}, {NULL, 0, false}};

static int unused_probes = 1;
static int unused_max_probes = MAX_LISTS;
static int unused_iterative_scan = 0;

void
ann_ivfflat_init(void)
{
	static const char *const instead = "Use hnsw.ef_search to trade speed for recall.";

	ivfflat_kind = add_reloption_kind();
	add_int_reloption(ivfflat_kind, "lists", ANN_NO_EFFECT, 100, 1, MAX_LISTS, AccessExclusiveLock);

	DefineCustomIntVariable("ivfflat.probes", ANN_NO_EFFECT, instead, &unused_probes, 1, 1,
							MAX_LISTS, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("ivfflat.max_probes", ANN_NO_EFFECT, instead, &unused_max_probes,
							MAX_LISTS, 1, MAX_LISTS, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomEnumVariable("ivfflat.iterative_scan", ANN_NO_EFFECT, NULL, &unused_iterative_scan,
							 0, iterative_scans, PGC_USERSET, 0, NULL, NULL, NULL);
	MarkGUCPrefixReserved("ivfflat");
}

/* Returning no options gives the index hnsw's defaults. */
static bytea *
check_options(Datum reloptions, bool validate)
{
	static const relopt_parse_elt table[] = {
		{"lists", RELOPT_TYPE_INT, offsetof(IvfflatOptions, lists)}};

	if (validate)
		build_reloptions(reloptions, validate, ivfflat_kind, sizeof(IvfflatOptions), table,
						 lengthof(table));
	return NULL;
}

static IndexBuildResult *
build(Relation heap, Relation index, IndexInfo *info)
{
	ereport(NOTICE, (errmsg("ivfflat index \"%s\" is built as an hnsw graph",
							RelationGetRelationName(index)),
					 errdetail("\"lists\" and \"ivfflat.probes\" have no effect on it."),
					 errhint("Use hnsw.ef_search to trade speed for recall.")));
	return ann_build(heap, index, info);
}

PG_FUNCTION_INFO_V1(ann_ivfflat_handler);

Datum
ann_ivfflat_handler(PG_FUNCTION_ARGS)
{
	IndexAmRoutine *am = ann_hnsw_routine();

	am->amcanmulticol = false;
	am->ambuild = build;
	am->amoptions = check_options;
	PG_RETURN_POINTER(am);
}
