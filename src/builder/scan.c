/*
 * scan.c
 *	  The first phase: copying the table's points to temporary files, and sampling them.
 */
#include "postgres.h"

#include "builder/phases.h"
#include "index/toast.h"
#include "index/tuple.h"
#include "utils/memutils.h"

#define MAX_SAMPLE 16384

/* Rows between reports of progress. */
#define PROGRESS_ROWS 256

typedef struct Scanner
{
	AnnBuild *build;
	MemoryContext row_context;
	AnnToastReader toast;
	AnnRecordSet sample;
	uint64 rows;
	BlockNumber heap_end;
} Scanner;

void
ann_build_init_sample(AnnBuild *build, AnnRecordSet *sample)
{
	ann_record_set_init(sample, build->store, MAX_SAMPLE, build->team->memory / 2);
}

static void
take_row(Relation index, ItemPointer tid, Datum *values, bool *isnull, bool alive, void *arg)
{
	Scanner *state = arg;
	AnnBuild *build = state->build;
	MemoryContext caller = MemoryContextSwitchTo(state->row_context);
	AnnTuple tuple;

	if (!isnull[0])
		values[0] = ann_toast_fetch(&state->toast, values[0]);
	ann_tuple_form(build->store, tid, values, isnull, &tuple);
	MemoryContextSwitchTo(caller);

	if (tuple.list != ANN_NO_NODE)
		ann_record_fill(&build->row_format, ann_spill_add(build->listed, 0), 0, tuple.list,
						tuple.row);
	else
	{
		AnnRecord *record = ann_spill_add(build->scanned, 0);

		memcpy(ann_record_fill(&build->point_format, record, tuple.hash, ANN_NO_NODE, tuple.row),
			   tuple.point, build->point_format.payload_size);
		ann_record_set_add(&state->sample, (char *) record, 1);
	}
	MemoryContextReset(state->row_context);

	state->heap_end = Max(state->heap_end, ItemPointerGetBlockNumber(tid) + 1);
	if (++state->rows % PROGRESS_ROWS == 0)
		ann_team_progress(build->team, PROGRESS_ROWS);
}

void
ann_build_scan(AnnBuild *build)
{
	AnnBuildShared *shared = build->shared;
	const AnnRecordFormat *format = &build->point_format;
	size_t buffer = build->team->memory / 16;
	Scanner state = {.build = build};

	ann_team_begin_phase(build->team, ANN_PHASE_SCAN, 0);
	build->scanned = ann_build_spill(build, "scanned", ANN_SPILL_ONCE, format, 1, buffer);
	build->sample = ann_build_spill(build, "sample", ANN_SPILL_TEAM, format, 1, buffer);
	build->listed = ann_build_spill(build, "listed", ANN_SPILL_OWN, &build->row_format, 1, buffer);
	state.row_context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg build row", ALLOCSET_DEFAULT_SIZES);
	ann_build_init_sample(build, &state.sample);

	ann_toast_begin(&state.toast, build->team->heap);
	ann_team_scan(build->team, take_row, &state);
	ann_toast_end(&state.toast);

	for (uint32 i = 0; i < state.sample.count; i++)
		memcpy(ann_spill_add(build->sample, 0), ann_record_set_at(&state.sample, i), format->size);
	ann_spill_finish(build->scanned);
	ann_spill_finish(build->sample);
	ann_spill_finish(build->listed);

	SpinLockAcquire(&shared->mutex);
	shared->rows += state.rows;
	shared->points += state.sample.added;
	shared->heap_end = Max(shared->heap_end, state.heap_end);
	SpinLockRelease(&shared->mutex);
	ann_team_wait(build->team);
}
