/*
 * verify.c
 *	  annpg_verify(): its locks and rights, and the order of its checks.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xlog.h"
#include "compat.h"
#include "index/open.h"
#include "index/reach.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "verify/verify.h"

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
	ann_verify_codes(&verifier);
	ann_verify_table(&verifier);

	UnregisterSnapshot(verifier.snapshot);
	return ann_count_lost_nodes(verifier.store, &verifier.live);
}

/* As with LOCK TABLE, only a role that may change the table may hold up its writers. */
static void
require_lock_rights(Oid table)
{
	ann_require_select(table);
	ann_require_any(table, ACL_UPDATE | ACL_DELETE | ACL_TRUNCATE);
}

PG_FUNCTION_INFO_V1(ann_verify);

Datum
ann_verify(PG_FUNCTION_ARGS)
{
	LOCKMODE lock = RecoveryInProgress() ? AccessShareLock : ShareLock;
	Relation index = ann_open_named_index(
		PG_GETARG_OID(0), lock, lock == ShareLock ? require_lock_rights : ann_require_select);
	Relation heap = table_open(index->rd_index->indrelid, NoLock);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg verify", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	int settings = NewGUCNestLevel();
	Oid user;
	int security;
	uint32 lost;

	ann_refuse_partitioned(index);

	GetUserIdAndSecContext(&user, &security);
	ann_become_owner(index, security);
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
