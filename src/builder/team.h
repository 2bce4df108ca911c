/*
 * team.h
 *	  The processes of a build, which all run the same code and meet at barriers.
 */
#ifndef ANN_TEAM_H
#define ANN_TEAM_H

#include "access/tableam.h"
#include "nodes/execnodes.h"
#include "storage/fileset.h"

typedef struct AnnTeam
{
	int size;
	int member;    /* 0 is the leader */
	size_t memory; /* this process's share of maintenance_work_mem */
	FileSet *files;
	Relation heap;
	Relation index;
	void *state; /* the caller's, shared by all */

	/* private */
	struct AnnTeamShared *shared;
	IndexInfo *info;
	ParallelTableScanDesc scan; /* NULL without dynamic shared memory */
	int step;                   /* barriers passed */
} AnnTeam;

/*
 * Have every member call ann_build_as_member(), and return how many rows the
 * table has.  "state" is copied to where all can see it, and back.
 */
extern double ann_team_run(Relation heap, Relation index, IndexInfo *info, void *state,
						   size_t state_size);
extern void ann_build_as_member(AnnTeam *team);

/* Shows the callback this member's share of the table. */
extern void ann_team_scan(AnnTeam *team, IndexBuildCallback callback, void *arg);

/* Waits for all members.  Tasks and progress are counted afresh from each barrier. */
extern void ann_team_wait(AnnTeam *team);

/* Claims one of the tasks 0 to count - 1, unless none is left. */
extern bool ann_team_next_task(AnnTeam *team, uint32 count, uint32 *task);

/* For pg_stat_progress_create_index. */
extern void ann_team_begin_phase(AnnTeam *team, int phase, uint64 total);
extern void ann_team_progress(AnnTeam *team, uint64 done);

#endif /* ANN_TEAM_H */
