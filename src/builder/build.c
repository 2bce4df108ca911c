/*
 * build.c
 *	  CREATE INDEX: the order of its phases.
 */
#include "postgres.h"

#include "builder/build.h"
#include "builder/phases.h"
#include "index/reach.h"
#include "index/shape.h"
#include "pgstat.h"
#include "storage/load.h"
#include "utils/memutils.h"

char *
ann_build_phase_name(int64 phase)
{
	switch (phase)
	{
		case PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE:
			return "initializing";
		case ANN_PHASE_SCAN:
			return "scanning table";
		case ANN_PHASE_PARTITION:
			return "partitioning vectors";
		case ANN_PHASE_CLUSTER:
			return "clustering and encoding vectors";
		case ANN_PHASE_LOAD:
			return "writing nodes";
		case ANN_PHASE_MAP:
			return "mapping rows to nodes";
		case ANN_PHASE_STEERING:
			return "deriving steering codes";
		case ANN_PHASE_CHOOSE_EDGES:
			return "choosing edges";
		case ANN_PHASE_WRITE_EDGES:
			return "writing edges";
		case ANN_PHASE_CONNECT:
			return "connecting unreachable nodes";
		default:
			return NULL;
	}
}

AnnSpill *
ann_build_spill(AnnBuild *build, const char *name, AnnSpillScope scope,
				const AnnRecordFormat *format, uint32 buckets, size_t memory)
{
	MemoryContext caller = MemoryContextSwitchTo(build->context);
	AnnSpill *spill = ann_spill_create(build->team, name, scope, format->size, buckets, memory);

	MemoryContextSwitchTo(caller);
	return spill;
}

static void
run_phase(AnnBuild *build, void (*phase)(AnnBuild *build))
{
	MemoryContext context =
		AllocSetContextCreate(build->context, "annpg build phase", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(context);
	phase(build);
	MemoryContextSwitchTo(build->context);
	MemoryContextDelete(context);
}

void
ann_build_as_member(AnnTeam *team)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg build", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	AnnStore *store = ann_store_open(team->index);
	AnnBuild build = {
		.team = team,
		.shared = team->state,
		.store = store,
		.context = context,
		.point_format = ann_record_format(store, store->codec.dims * sizeof(float)),
		.code_format = ann_record_format(store, store->codec.code_size),
		.row_format = ann_record_format(store, 0),
	};

	store->logged = false;
	run_phase(&build, ann_build_scan);
	run_phase(&build, ann_build_partition);
	run_phase(&build, ann_build_cluster);
	run_phase(&build, ann_build_load);
	run_phase(&build, ann_build_steering);
	run_phase(&build, ann_build_link);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

IndexBuildResult *
ann_build(Relation heap, Relation index, IndexInfo *info)
{
	IndexBuildResult *result = palloc0(sizeof(IndexBuildResult));
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg CREATE INDEX", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	AnnBuildShared shared = {0};
	AnnShape shape;
	AnnStore *store;

	ann_index_shape(index, &shape);
	ann_store_create(index, MAIN_FORKNUM, &shape);

	/* Migrations and TRUNCATE index empty tables, which need no temporary files. */
	if (RelationGetNumberOfBlocks(heap) > 0)
	{
		SpinLockInit(&shared.mutex);
		result->heap_tuples = ann_team_run(heap, index, info, &shared, sizeof(shared));
		result->index_tuples = (double) shared.rows;
	}

	pgstat_progress_update_param(PROGRESS_CREATEIDX_SUBPHASE, ANN_PHASE_CONNECT);
	store = ann_store_open(index);
	ann_load_finish(store);
	ann_link_lost_nodes(store, NULL);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	return result;
}

void
ann_build_empty(Relation index)
{
	AnnShape shape;

	ann_index_shape(index, &shape);
	ann_store_create(index, INIT_FORKNUM, &shape);
}
