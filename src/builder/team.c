/*
 * team.c
 *	  The processes of a build, which all run the same code and meet at barriers.
 *
 * Dynamic shared memory holds a few counters and nothing else.  A build without
 * workers is a team of one, which keeps them in private memory.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/parallel.h"
#include "access/table.h"
#include "access/xact.h"
#include "builder/team.h"
#include "catalog/index.h"
#include "catalog/pg_proc.h"
#include "commands/progress.h"
#include "compat.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "nodes/pathnodes.h"
#include "optimizer/clauses.h"
#include "pgstat.h"
#include "storage/barrier.h"
#include "storage/bufmgr.h"
#include "storage/ipc.h"
#include "storage/sharedfileset.h"
#include "tcop/tcopprot.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

/* The least and the most memory, in kB, that a member makes use of. */
#define MIN_MEMBER_MEMORY (8 * 1024)
#define MAX_MEMBER_MEMORY (960 * 1024)

/* A worker pays for its start on this many blocks of table and TOAST. */
#define BLOCKS_PER_WORKER (2 * 1024 * 1024 / BLCKSZ)

enum
{
	KEY_SHARED = 1,
	KEY_STATE,
	KEY_SCAN,
	KEY_USAGE,
	KEY_QUERY
};

typedef struct StepCounters
{
	pg_atomic_uint32 next_task;
	pg_atomic_uint64 done;
} StepCounters;

typedef struct AnnTeamShared
{
	Oid heap;
	Oid index;
	bool concurrent;
	SharedFileSet files;

	/* Workers wait on "formed" until the leader knows how many of them there are. */
	ConditionVariable formed;
	Barrier barrier;

	/* Steps use these in turn, so that one can be reset while the other is in use. */
	StepCounters counters[2];

	slock_t mutex; /* guards the rest */
	int size;
	int joined;
	double heap_rows;
	bool broken_hot_chain;
} AnnTeamShared;

typedef struct WorkerUsage
{
	BufferUsage buffers;
	WalUsage wal;
} WorkerUsage;

extern PGDLLEXPORT void ann_build_worker(dsm_segment *segment, shm_toc *toc);

static bool
expressions_are_parallel_safe(Relation index)
{
	PlannerInfo *root = makeNode(PlannerInfo);

	root->glob = makeNode(PlannerGlobal);
	root->glob->maxParallelHazard = PROPARALLEL_UNSAFE;
	return is_parallel_safe(root, (Node *) RelationGetIndexExpressions(index)) &&
		   is_parallel_safe(root, (Node *) RelationGetIndexPredicate(index));
}

static uint64
blocks_with_toast(Relation heap)
{
	uint64 blocks = RelationGetNumberOfBlocks(heap);

	if (OidIsValid(heap->rd_rel->reltoastrelid))
	{
		Relation toast = table_open(heap->rd_rel->reltoastrelid, AccessShareLock);

		blocks += RelationGetNumberOfBlocks(toast);
		table_close(toast, AccessShareLock);
	}
	return blocks;
}

/*
 * plan_create_index_workers() makes the same checks, but sizes by heap pages,
 * which long vectors are not in, and for work far lighter than ours.
 */
static int
plan_workers(Relation heap, Relation index)
{
	int most = Min(max_parallel_maintenance_workers, maintenance_work_mem / MIN_MEMBER_MEMORY - 1);
	int64 wanted = RelationGetParallelWorkers(heap, -1);

	if (most <= 0 || !IsUnderPostmaster || !IsNormalProcessingMode() || !ActiveSnapshotSet() ||
		RelationUsesLocalBuffers(heap) || !expressions_are_parallel_safe(index))
		return 0;
	if (wanted < 0)
		wanted = (int64) (blocks_with_toast(heap) / BLOCKS_PER_WORKER);
	return (int) Min(wanted, most);
}

static void
init_shared(AnnTeamShared *shared, const AnnTeam *team)
{
	memset(shared, 0, sizeof(AnnTeamShared));
	shared->heap = RelationGetRelid(team->heap);
	shared->index = RelationGetRelid(team->index);
	shared->concurrent = team->info->ii_Concurrent;
	ConditionVariableInit(&shared->formed);
	for (int i = 0; i < 2; i++)
	{
		pg_atomic_init_u32(&shared->counters[i].next_task, 0);
		pg_atomic_init_u64(&shared->counters[i].done, 0);
	}
	SpinLockInit(&shared->mutex);
}

static void
work(AnnTeam *team)
{
	int kilobytes = Max(maintenance_work_mem / team->size, MIN_MEMBER_MEMORY);

	team->memory = (size_t) Min(kilobytes, MAX_MEMBER_MEMORY) * 1024;
	team->files = &team->shared->files.fs;
	ann_build_as_member(team);
}

static double
lead(AnnTeam *team, int size)
{
	AnnTeamShared *shared = team->shared;

	elog(DEBUG1, "index \"%s\" is built by %d processes", RelationGetRelationName(team->index),
		 size);
	BarrierInit(&shared->barrier, size);
	SpinLockAcquire(&shared->mutex);
	team->size = shared->size = size;
	SpinLockRelease(&shared->mutex);
	ConditionVariableBroadcast(&shared->formed);

	work(team);
	team->info->ii_BrokenHotChain |= shared->broken_hot_chain;
	return shared->heap_rows;
}

static void
delete_files(int code, Datum files)
{
	FileSetDeleteAll((FileSet *) DatumGetPointer(files));
}

static double
run_alone(AnnTeam *team, void *state)
{
	AnnTeamShared *shared = palloc(sizeof(AnnTeamShared));
	FileSet *files = &shared->files.fs;
	double heap_rows;

	team->shared = shared;
	team->state = state;
	init_shared(shared, team);
	FileSetInit(files);

	PG_ENSURE_ERROR_CLEANUP(delete_files, PointerGetDatum(files));
	{
		heap_rows = lead(team, 1);
	}
	PG_END_ENSURE_ERROR_CLEANUP(delete_files, PointerGetDatum(files));
	FileSetDeleteAll(files);
	return heap_rows;
}

static void *
share(ParallelContext *context, uint64 key, size_t size)
{
	void *space = shm_toc_allocate(context->toc, size);

	shm_toc_insert(context->toc, key, space);
	return space;
}

/* Returns false, having done nothing, if there is no shared memory segment to be had. */
static bool
run_with_workers(AnnTeam *team, ParallelContext *context, Snapshot snapshot, void *state,
				 size_t state_size, double *heap_rows)
{
	const char *query = debug_query_string ? debug_query_string : "";
	size_t sizes[] = {
		[KEY_SHARED] = sizeof(AnnTeamShared),
		[KEY_STATE] = state_size,
		[KEY_SCAN] = table_parallelscan_estimate(team->heap, snapshot),
		[KEY_USAGE] = context->nworkers * sizeof(WorkerUsage),
		[KEY_QUERY] = strlen(query) + 1,
	};
	WorkerUsage *usage;

	for (int key = KEY_SHARED; key <= KEY_QUERY; key++)
		shm_toc_estimate_chunk(&context->estimator, sizes[key]);
	shm_toc_estimate_keys(&context->estimator, KEY_QUERY);
	InitializeParallelDSM(context);
	if (context->seg == NULL)
		return false;

	team->shared = share(context, KEY_SHARED, sizes[KEY_SHARED]);
	init_shared(team->shared, team);
	SharedFileSetInit(&team->shared->files, context->seg);
	team->state = memcpy(share(context, KEY_STATE, state_size), state, state_size);
	team->scan = share(context, KEY_SCAN, sizes[KEY_SCAN]);
	table_parallelscan_initialize(team->heap, team->scan, snapshot);
	usage = share(context, KEY_USAGE, sizes[KEY_USAGE]);
	memcpy(share(context, KEY_QUERY, sizes[KEY_QUERY]), query, sizes[KEY_QUERY]);

	LaunchParallelWorkers(context);
	WaitForParallelWorkersToAttach(context);
	*heap_rows = lead(team, 1 + context->nworkers_launched);
	WaitForParallelWorkersToFinish(context);

	for (int i = 0; i < context->nworkers_launched; i++)
		InstrAccumParallelQuery(&usage[i].buffers, &usage[i].wal);
	memcpy(state, team->state, state_size);
	return true;
}

double
ann_team_run(Relation heap, Relation index, IndexInfo *info, void *state, size_t state_size)
{
	AnnTeam team = {.heap = heap, .index = index, .info = info};
	int workers = plan_workers(heap, index);
	double heap_rows = 0;
	bool done = false;

	if (workers > 0)
	{
		ParallelContext *context;
		Snapshot snapshot;

		EnterParallelMode();
		context = CreateParallelContext("annpg", "ann_build_worker", workers);
		snapshot = info->ii_Concurrent ? RegisterSnapshot(GetTransactionSnapshot()) : SnapshotAny;
		done = run_with_workers(&team, context, snapshot, state, state_size, &heap_rows);
		if (info->ii_Concurrent)
			UnregisterSnapshot(snapshot);
		DestroyParallelContext(context);
		ExitParallelMode();
	}
	return done ? heap_rows : run_alone(&team, state);
}

static void
join_team(AnnTeam *team)
{
	AnnTeamShared *shared = team->shared;

	for (;;)
	{
		SpinLockAcquire(&shared->mutex);
		team->size = shared->size;
		if (team->size > 0)
			team->member = ++shared->joined;
		SpinLockRelease(&shared->mutex);
		if (team->size > 0)
			break;
		ConditionVariableSleep(&shared->formed, PG_WAIT_EXTENSION);
	}
	ConditionVariableCancelSleep();
}

void
ann_build_worker(dsm_segment *segment, shm_toc *toc)
{
	AnnTeamShared *shared = shm_toc_lookup(toc, KEY_SHARED, false);
	WorkerUsage *usage = shm_toc_lookup(toc, KEY_USAGE, false);
	LOCKMODE heap_lock = shared->concurrent ? ShareUpdateExclusiveLock : ShareLock;
	LOCKMODE index_lock = shared->concurrent ? RowExclusiveLock : AccessExclusiveLock;
	AnnTeam team = {.shared = shared};

	debug_query_string = shm_toc_lookup(toc, KEY_QUERY, false);
	pgstat_report_activity(STATE_RUNNING, debug_query_string);
	SharedFileSetAttach(&shared->files, segment);

	team.state = shm_toc_lookup(toc, KEY_STATE, false);
	team.scan = shm_toc_lookup(toc, KEY_SCAN, false);
	team.heap = table_open(shared->heap, heap_lock);
	team.index = index_open(shared->index, index_lock);
	team.info = BuildIndexInfo(team.index);
	team.info->ii_Concurrent = shared->concurrent;

	InstrStartParallelQuery();
	join_team(&team);
	work(&team);
	InstrEndParallelQuery(&usage[ParallelWorkerNumber].buffers, &usage[ParallelWorkerNumber].wal);

	index_close(team.index, index_lock);
	table_close(team.heap, heap_lock);
}

void
ann_team_scan(AnnTeam *team, IndexBuildCallback callback, void *arg)
{
	AnnTeamShared *shared = team->shared;
	TableScanDesc scan = team->scan ? table_beginscan_parallel(team->heap, team->scan) : NULL;
	double rows = table_index_build_scan(team->heap, team->index, team->info, true,
										 team->member == 0, callback, arg, scan);

	SpinLockAcquire(&shared->mutex);
	shared->heap_rows += rows;
	shared->broken_hot_chain |= team->info->ii_BrokenHotChain;
	SpinLockRelease(&shared->mutex);
}

static StepCounters *
step_counters(const AnnTeam *team)
{
	return &team->shared->counters[team->step % 2];
}

void
ann_team_wait(AnnTeam *team)
{
	BarrierArriveAndWait(&team->shared->barrier, PG_WAIT_EXTENSION);
	if (team->member == 0)
	{
		pg_atomic_write_u32(&step_counters(team)->next_task, 0);
		pg_atomic_write_u64(&step_counters(team)->done, 0);
	}
	team->step++;
}

bool
ann_team_next_task(AnnTeam *team, uint32 count, uint32 *task)
{
	CHECK_FOR_INTERRUPTS();
	*task = pg_atomic_fetch_add_u32(&step_counters(team)->next_task, 1);
	return *task < count;
}

void
ann_team_begin_phase(AnnTeam *team, int phase, uint64 total)
{
	const int fields[] = {PROGRESS_CREATEIDX_SUBPHASE, PROGRESS_CREATEIDX_TUPLES_TOTAL,
						  PROGRESS_CREATEIDX_TUPLES_DONE};
	const int64 values[] = {phase, (int64) total, 0};

	if (team->member == 0)
		pgstat_progress_update_multi_param(lengthof(fields), fields, values);
}

void
ann_team_progress(AnnTeam *team, uint64 done)
{
	uint64 total = pg_atomic_add_fetch_u64(&step_counters(team)->done, (int64) done);

	if (team->member == 0)
		pgstat_progress_update_param(PROGRESS_CREATEIDX_TUPLES_DONE, (int64) total);
}
