/*
 * phases.h
 *	  What the phases of a build pass on to each other.  README.md describes them.
 *
 * Every member of the team calls each phase, and leaves it through a barrier.
 */
#ifndef ANN_PHASES_H
#define ANN_PHASES_H

#include "builder/records.h"
#include "builder/spill.h"
#include "commands/progress.h"

typedef enum AnnBuildPhase
{
	ANN_PHASE_SCAN = PROGRESS_CREATEIDX_SUBPHASE_INITIALIZE + 1,
	ANN_PHASE_PARTITION,
	ANN_PHASE_CLUSTER,
	ANN_PHASE_LOAD,
	ANN_PHASE_MAP,
	ANN_PHASE_STEERING,
	ANN_PHASE_CHOOSE_EDGES,
	ANN_PHASE_WRITE_EDGES,
	ANN_PHASE_CONNECT
} AnnBuildPhase;

/* The clusters at the top of the tree, each of which one member puts in order. */
#define ANN_MAX_PARTITIONS ANN_BLOCK_MAX_COLUMNS

/* In shared memory, zeroed.  Nothing is read before a barrier has followed its last change. */
typedef struct AnnBuildShared
{
	slock_t mutex;
	uint64 rows;
	uint64 points;        /* rows that are on no list */
	BlockNumber heap_end; /* above every row's block */
	uint32 branches;      /* numbers given out in the tree, read under the mutex */
	uint64 partition_nodes[ANN_MAX_PARTITIONS];
} AnnBuildShared;

/* One member's view of the build. */
typedef struct AnnBuild
{
	AnnTeam *team;
	AnnBuildShared *shared;
	AnnStore *store;
	MemoryContext context; /* outlasts the phases, each of which runs in its own */

	AnnRecordFormat point_format;
	AnnRecordFormat code_format;
	AnnRecordFormat row_format;

	AnnSpill *scanned;     /* points, as this member met them */
	AnnSpill *sample;      /* points */
	AnnSpill *listed;      /* rows that have no point */
	AnnSpill *partitioned; /* points, by partition */
	AnnSpill *codes;       /* by partition, in node order */
	AnnSpill *twins;       /* rows that share another's node, by partition */
	File tree;

	int partitions;
	float *centroids;                              /* of the partitions */
	AnnNodeId first_nodes[ANN_MAX_PARTITIONS + 1]; /* of the partitions, and then the total */
} AnnBuild;

/* ann_spill_create(), for a spill that a later phase reads. */
extern AnnSpill *ann_build_spill(AnnBuild *build, const char *name, AnnSpillScope scope,
								 const AnnRecordFormat *format, uint32 buckets, size_t memory);

/* scan.c */
extern void ann_build_scan(AnnBuild *build);
extern void ann_build_init_sample(AnnBuild *build, AnnRecordSet *sample);

/* partition.c */
extern void ann_build_partition(AnnBuild *build);
extern void ann_build_cluster(AnnBuild *build);

/* nodes.c */
extern void ann_build_load(AnnBuild *build);

/* steering.c */
extern void ann_build_steering(AnnBuild *build);

/* edges.c */
extern void ann_build_link(AnnBuild *build);

#endif /* ANN_PHASES_H */
