/*
 * verify.c
 *	  annpg_verify(): its locks and rights, and the order of its checks.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xlog.h"
#include "catalog/index.h"
#include "compat.h"
#include "index/am.h"
#include "index/reach.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "verify/verify.h"

/* Rights come before locks, so that a stranger cannot hold up the table's writers. */
static Relation
open_table(Oid index_id, LOCKMODE lock)
{
	Oid table_id = IndexGetRelation(index_id, true);
	AclResult rights;

	if (!OidIsValid(table_id))
	{
		char *name = DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(index_id)));

		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("%s is not an index", name)));
	}

	rights = pg_class_aclcheck(table_id, GetUserId(), ACL_SELECT);
	if (rights != ACLCHECK_OK)
		aclcheck_error(rights, get_relkind_objtype(get_rel_relkind(table_id)),
					   get_rel_name(table_id));
	return table_open(table_id, lock);
}

static void
check_verifiable(Relation heap, Relation index)
{
	const char *name = RelationGetRelationName(index);

	/* The table was looked up before either was locked. */
	if (index->rd_index->indrelid != RelationGetRelid(heap))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_TABLE),
						errmsg("could not open the table of index \"%s\"", name)));
	if (index->rd_rel->relkind == RELKIND_PARTITIONED_INDEX)
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("cannot verify partitioned index \"%s\"", name),
						errhint("Verify the leaves that pg_partition_tree() lists.")));
	if (index->rd_indam->aminsert != ann_insert)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not an annpg index", name)));
	if (RELATION_IS_OTHER_TEMP(index))
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot access temporary indexes of other sessions")));
	if (!index->rd_index->indisvalid)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("cannot verify index \"%s\" because it is not valid", name)));
	if (!RelationIsPermanent(index) && RecoveryInProgress())
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot verify unlogged index \"%s\" during recovery", name)));
}

/* Returns the number of unreachable nodes. */
static uint32
verify(Relation heap, Relation index, bool quiet)
{
	AnnVerifier verifier = {.heap = heap, .quiet = quiet};

	/* The transaction's own snapshot may be too old for the index. */
	verifier.snapshot = RegisterSnapshot(GetLatestSnapshot());
	verifier.store = ann_store_open(index);

	ann_verify_pages(&verifier);
	ann_verify_begin_rows(&verifier);
	ann_verify_nodes(&verifier);
	ann_verify_edges(&verifier);
	ann_verify_table(&verifier);

	UnregisterSnapshot(verifier.snapshot);
	return ann_count_lost_nodes(verifier.store, &verifier.live);
}

PG_FUNCTION_INFO_V1(ann_verify);

Datum
ann_verify(PG_FUNCTION_ARGS)
{
	LOCKMODE lock = RecoveryInProgress() ? AccessShareLock : ShareLock;
	Relation heap = open_table(PG_GETARG_OID(0), lock);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg verify", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	int settings = NewGUCNestLevel();
	Relation index;
	Oid user;
	int security;
	uint32 lost;

	/* The index's expressions are the owner's code, and must not run with our rights. */
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(heap->rd_rel->relowner, security | SECURITY_RESTRICTED_OPERATION);
	ann_restrict_search_path();

	index = index_open(PG_GETARG_OID(0), lock);
	check_verifiable(heap, index);
	lost = verify(heap, index, lock == ShareLock);

	AtEOXact_GUC(false, settings);
	SetUserIdAndSecContext(user, security);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);

	/* Nothing was changed, so writers need not wait for the end of the transaction. */
	index_close(index, lock);
	table_close(heap, lock);
	PG_RETURN_INT64(lost);
}
