/*
 * annpg_compactor.c
 *	  An optional background worker that rebuilds annpg indexes with much empty space.
 *
 * A launcher visits the databases in turn, starting a worker for each and waiting
 * for it, so that one index is rebuilt at a time.  The main library defines
 * settings that pgvector defines too.  So it is not linked in, and only the worker
 * of a database that has the extension loads it.
 *
 * Workers are superusers in databases that others own.  They run no SQL, which
 * leaves nothing for a search path or a replaced object to redirect.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "catalog/pg_database.h"
#include "commands/defrem.h"
#include "compat.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

PG_MODULE_MAGIC;

#define MAIN_LIBRARY "$libdir/annpg"
#define DEFAULT_NAPTIME 300
#define LAUNCHER_RESTART_SECONDS 60

/* Returns the OID of a row that is wanted, or InvalidOid. */
typedef Oid (*CatalogPicker)(HeapTuple tuple);

typedef struct IndexJob
{
	bool (*is_needed)(Oid index); /* asked before the table is locked; NULL for always */

	/* Starts in a transaction, with a snapshot and the index's table locked. */
	void (*run)(Oid index, const char *name);
} IndexJob;

extern PGDLLEXPORT void ann_compactor_launcher(Datum arg);
extern PGDLLEXPORT void ann_compactor_worker(Datum arg);

static int naptime = DEFAULT_NAPTIME;

/* In the worker's database. */
static List *our_methods;

static BackgroundWorker
describe_process(const char *name, const char *function)
{
	BackgroundWorker process = {.bgw_flags =
									BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
								.bgw_start_time = BgWorkerStart_RecoveryFinished,
								.bgw_restart_time = BGW_NEVER_RESTART,
								.bgw_library_name = "annpg_compactor"};

	strlcpy(process.bgw_name, name, BGW_MAXLEN);
	strlcpy(process.bgw_type, name, BGW_MAXLEN);
	strlcpy(process.bgw_function_name, function, BGW_MAXLEN);
	return process;
}

void
_PG_init(void)
{
	BackgroundWorker launcher =
		describe_process("annpg compactor launcher", "ann_compactor_launcher");

	if (!process_shared_preload_libraries_in_progress)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("annpg_compactor must be loaded via shared_preload_libraries")));

	DefineCustomIntVariable(
		"annpg_compactor.naptime", "Sets the pause between rounds of the databases.", NULL,
		&naptime, DEFAULT_NAPTIME, 1, INT_MAX / 1000, PGC_SIGHUP, GUC_UNIT_S, NULL, NULL, NULL);
	MarkGUCPrefixReserved("annpg_compactor");

	launcher.bgw_restart_time = LAUNCHER_RESTART_SECONDS;
	if (!IsBinaryUpgrade)
		RegisterBackgroundWorker(&launcher);
}

/* Runs a transaction of its own.  The list outlives it. */
static List *
pick_from_catalog(Oid catalog_oid, CatalogPicker pick)
{
	List *picked = NIL;
	Relation catalog;
	SysScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	catalog = table_open(catalog_oid, AccessShareLock);
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Oid oid = pick(tuple);
		MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

		if (OidIsValid(oid))
			picked = lappend_oid(picked, oid);
		MemoryContextSwitchTo(caller);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	return picked;
}

/* A connection to a template would make CREATE DATABASE fail. */
static Oid
pick_database(HeapTuple tuple)
{
	Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

	if (!database->datallowconn || database->datistemplate || database_is_invalid_form(database))
		return InvalidOid;
	return database->oid;
}

static void
visit_database(Oid database)
{
	BackgroundWorker worker = describe_process("annpg compactor", "ann_compactor_worker");
	BackgroundWorkerHandle *handle;

	worker.bgw_main_arg = ObjectIdGetDatum(database);
	worker.bgw_notify_pid = MyProcPid;
	if (!RegisterDynamicBackgroundWorker(&worker, &handle))
	{
		ereport(WARNING, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
						  errmsg("out of background worker slots for the annpg compactor"),
						  errhint("You might need to increase max_worker_processes.")));
		return;
	}
	if (WaitForBackgroundWorkerShutdown(handle) == BGWH_POSTMASTER_DIED)
		proc_exit(1);
	pfree(handle);
}

void
ann_compactor_launcher(Datum arg)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);

	for (;;)
	{
		List *databases = pick_from_catalog(DatabaseRelationId, pick_database);
		TimestampTz rested;
		ListCell *cell;
		long left;

		foreach(cell, databases)
			visit_database(lfirst_oid(cell));
		list_free(databases);

		rested = GetCurrentTimestamp();
		do
		{
			ResetLatch(MyLatch);
			CHECK_FOR_INTERRUPTS();
			if (ConfigReloadPending)
			{
				ConfigReloadPending = false;
				ProcessConfigFile(PGC_SIGHUP);
			}
			left = naptime * 1000L - TimestampDifferenceMilliseconds(rested, GetCurrentTimestamp());
		} while (left > 0 && WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
									   left, PG_WAIT_EXTENSION) != WL_TIMEOUT);
	}
}

/* REINDEX CONCURRENTLY names its two copies so, with a number if the name is taken. */
static bool
has_transient_name(const char *name)
{
	const char *suffix = strrchr(name, '_');

	return suffix != NULL &&
		   (strncmp(suffix, "_ccnew", 6) == 0 || strncmp(suffix, "_ccold", 6) == 0) &&
		   suffix[6 + strspn(suffix + 6, "0123456789")] == '\0';
}

static Oid
pick_our_index(HeapTuple tuple)
{
	Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

	return class->relkind == RELKIND_INDEX && list_member_oid(our_methods, class->relam)
			   ? class->oid
			   : InvalidOid;
}

static Oid
pick_transient_index(HeapTuple tuple)
{
	Form_pg_class class = (Form_pg_class) GETSTRUCT(tuple);

	return has_transient_name(NameStr(class->relname)) ? pick_our_index(tuple) : InvalidOid;
}

/* With the table locked, no rebuild is under way, so an invalid copy was abandoned. */
static void
drop_if_abandoned(Oid index, const char *name)
{
	ObjectAddresses *objects = new_object_addresses();
	ObjectAddress address;

	if (get_index_isvalid(index))
		return;
	pgstat_report_activity(STATE_RUNNING, psprintf("DROP INDEX CONCURRENTLY %s", name));
	ObjectAddressSet(address, RelationRelationId, index);
	add_exact_object_address(&address, objects);

	/* performDeletion() would lock it exclusively, whatever the flags. */
	performMultipleDeletions(objects, DROP_RESTRICT, PERFORM_DELETION_CONCURRENTLY);
	ereport(LOG, (errmsg("annpg compactor dropped %s, left by an interrupted rebuild", name)));
}

static void
rebuild(Oid index, const char *name)
{
	ReindexStmt *statement = makeNode(ReindexStmt);

	pgstat_report_activity(STATE_RUNNING, psprintf("REINDEX INDEX CONCURRENTLY %s", name));
	statement->kind = REINDEX_OBJECT_INDEX;
	statement->relation =
		makeRangeVar(get_namespace_name(get_rel_namespace(index)), get_rel_name(index), -1);
	statement->params = list_make1(makeDefElem("concurrently", NULL, -1));
	ExecReindex(make_parsestate(NULL), statement, true);
	ereport(LOG, (errmsg("annpg compactor rebuilt %s", name)));
}

/*
 * A table that is being vacuumed, reindexed or altered is left for the next
 * round.  Waiting would cancel an autovacuum, or deadlock with a concurrent
 * build, which waits for our snapshot.
 */
static void
run_job(IndexJob job, Oid index)
{
	Oid table;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	table = IndexGetRelation(index, true);
	if (OidIsValid(table) && (job.is_needed == NULL || job.is_needed(index)) &&
		ConditionalLockRelationOid(table, ShareUpdateExclusiveLock) &&
		SearchSysCacheExists1(RELOID, ObjectIdGetDatum(index)) &&
		get_rel_persistence(index) != RELPERSISTENCE_TEMP)
	{
		/* Both jobs commit along the way. */
		MemoryContextSwitchTo(PortalContext);
		PushActiveSnapshot(GetTransactionSnapshot());
		job.run(index, quote_qualified_identifier(get_namespace_name(get_rel_namespace(index)),
												  get_rel_name(index)));
		if (ActiveSnapshotSet())
			PopActiveSnapshot();
	}
	CommitTransactionCommand();
}

/* One index that cannot be measured or rebuilt must not keep the others waiting for ever. */
static void
try_job(IndexJob job, Oid index)
{
	MemoryContext context = PortalContext;

	PG_TRY();
	{
		run_job(job, index);
	}
	PG_CATCH();
	{
		HOLD_INTERRUPTS();
		MemoryContextSwitchTo(context);
		errcontext("annpg compactor at the index with OID %u", index);
		EmitErrorReport();
		AbortOutOfAnyTransaction();
		FlushErrorState();
		RESUME_INTERRUPTS();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(TopMemoryContext);
	MemoryContextReset(context);
	pgstat_report_activity(STATE_IDLE, NULL);
}

static void
drop_abandoned_indexes(void)
{
	List *indexes = pick_from_catalog(RelationRelationId, pick_transient_index);
	ListCell *cell;

	foreach(cell, indexes)
		try_job((IndexJob){NULL, drop_if_abandoned}, lfirst_oid(cell));
}

/* By the handler's library, since pgvector has the same names and annpg may have pgvector's. */
static Oid
pick_our_method(HeapTuple tuple)
{
	Form_pg_am method = (Form_pg_am) GETSTRUCT(tuple);
	char *library;
	char *symbol;

	fmgr_symbol(method->amhandler, &library, &symbol);
	return library != NULL && strcmp(library, MAIN_LIBRARY) == 0 ? method->oid : InvalidOid;
}

static bool
is_due(Oid index)
{
	void *function = load_external_function(MAIN_LIBRARY, "ann_index_is_due", true, NULL);

	return ((bool (*)(Oid)) function)(index);
}

/* What a database sets for its applications must not stop its maintenance. */
static void
override_settings(void)
{
	static const char *const settings[][2] = {{"search_path", "pg_catalog, pg_temp"},
											  {"lock_timeout", "0"},
											  {"transaction_timeout", "0"},
											  {"default_transaction_isolation", "read committed"},
											  {"default_transaction_read_only", "off"},
											  {"zero_damaged_pages", "off"}};

	for (size_t i = 0; i < lengthof(settings); i++)
		if (GetConfigOption(settings[i][0], true, false) != NULL)
			SetConfigOption(settings[i][0], settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
}

void
ann_compactor_worker(Datum arg)
{
	List *indexes;
	ListCell *cell;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(arg), InvalidOid, 0);
	override_settings();
	our_methods = pick_from_catalog(AccessMethodRelationId, pick_our_method);
	if (our_methods == NIL)
		return;

	/* REINDEX CONCURRENTLY keeps its state there. */
	PortalContext =
		AllocSetContextCreate(TopMemoryContext, "annpg compactor", ALLOCSET_DEFAULT_SIZES);

	drop_abandoned_indexes();
	indexes = pick_from_catalog(RelationRelationId, pick_our_index);
	foreach(cell, indexes)
		try_job((IndexJob){is_due, rebuild}, lfirst_oid(cell));

	/* A copy that one of those has left would slow writes until the next round. */
	drop_abandoned_indexes();
}
