/*
 * steering.c
 *	  The phase that derives steering codes, in an index that has them.
 */
#include "postgres.h"

#include "builder/phases.h"
#include "index/codebook.h"
#include "storage/load.h"

/* The fine codes that one task reads. */
#define TASK_BYTES (256 * 1024)

void
ann_build_steering(AnnBuild *build)
{
	AnnTeam *team = build->team;
	AnnStore *store = build->store;
	uint32 nodes = store->meta.counters.nodes;
	uint32 size = TASK_BYTES / store->codec.code_size;
	uint32 task;

	if (!ann_store_steers(store) || nodes == 0)
		return;

	if (team->member == 0)
		ann_codebook_ensure(store);
	ann_team_wait(team);
	ann_store_refresh(store);

	ann_team_begin_phase(team, ANN_PHASE_STEERING, nodes);
	while (ann_team_next_task(team, (nodes - 1) / size + 1, &task))
	{
		int count = (int) Min(size, nodes - task * size);

		ann_load_steering(store, task * size, count);
		ann_team_progress(team, count);
	}
	ann_team_wait(team);
}
