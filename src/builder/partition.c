/*
 * partition.c
 *	  The second and third phases: putting the points in cluster order, and encoding them.
 *
 * The points are first dealt into partitions, each of which one member then
 * takes on.  A partition that fits in memory is a region, and is cut into cells.
 * One that does not is a fork, and is dealt out again.  Twins always go the same
 * way, so they meet in their region.
 */
#include "postgres.h"

#include <math.h>

#include "builder/encoder.h"
#include "builder/tree.h"
#include "common/hashfn.h"
#include "graph/bulk_cluster.h"
#include "miscadmin.h"
#include "utils/memutils.h"

/* However much memory there is; a larger region would cost its visitors too much. */
#define MAX_REGION_SIZE 65536

/* Clusters come in all sizes, so the average one is to fill only this part of a region. */
#define REGION_HEADROOM 3

#define SAMPLE_PER_CENTROID 64
#define TRAINING_ROUNDS 6

/* Points that k-means has failed to part at this depth are parted by their hashes. */
#define MAX_DEPTH 8

/* Sends each record to the bucket of its nearest centroid. */
typedef struct Dealer
{
	AnnBuild *build;
	AnnBlock *centroids;
	AnnSpill *target;
	int depth;
} Dealer;

/* One member's work on a partition. */
typedef struct Clusterer
{
	AnnBuild *build;
	AnnRecordSet set;
	AnnBlock block;
	AnnEncoder encoder;
	int partition;
	uint64 nodes;    /* numbered so far in the partition */
	uint32 *node_of; /* by place in the set */
} Clusterer;

static size_t
region_memory(const AnnBuild *build)
{
	return build->team->memory / 4 * 3;
}

static uint32 *
first_numbers(uint32 count)
{
	uint32 *numbers = palloc(count * sizeof(uint32));

	for (uint32 i = 0; i < count; i++)
		numbers[i] = i;
	return numbers;
}

/* Leave the centroids of about k clusters of the sample in the block. */
static void
train_on_sample(AnnBlock *block, AnnRecordSet *sample, double k)
{
	AnnPoints points = ann_link_points(&sample->held);
	int clusters = (int) Min(ceil(k), block->capacity);
	uint32 count = Min(sample->count, (uint32) clusters * SAMPLE_PER_CENTROID);
	uint32 *members = palloc(count * sizeof(uint32));

	for (uint32 i = 0; i < count; i++)
		members[i] = (uint64) i * sample->count / count;
	ann_cluster_train(block, &points, members, (int) count, clusters, TRAINING_ROUNDS);
	pfree(members);
}

static float *
copy_centroids(const AnnBlock *block, MemoryContext context)
{
	size_t size = sizeof(float) * block->count * block->dims;

	return memcpy(MemoryContextAlloc(context, size), block->points, size);
}

static void
deal_records(void *arg, const char *records, int count)
{
	const Dealer *dealer = arg;
	AnnBuild *build = dealer->build;
	AnnPointRecords run = {&build->store->codec, build->point_format, records};
	AnnPoints points = ann_link_points(&run);
	uint32 *numbers = first_numbers(count);
	uint8 *labels = palloc(count);

	ann_cluster_assign(dealer->centroids, &points, numbers, count, labels);
	for (int i = 0; i < count; i++)
	{
		const AnnRecord *record = ann_record_at(&run.format, records, i);

		if (dealer->depth >= MAX_DEPTH)
			labels[i] = hash_bytes_extended((const unsigned char *) &record->hash, sizeof(uint64),
											dealer->depth) %
						dealer->centroids->count;
		memcpy(ann_spill_add(dealer->target, labels[i]), record, run.format.size);
	}
	if (dealer->depth == 0)
		ann_team_progress(build->team, count);
	pfree(labels);
	pfree(numbers);
}

static void
add_first_centre(AnnBuild *build, const AnnRecordSet *sample)
{
	const float **points = palloc(sample->count * sizeof(float *));

	for (uint32 i = 0; i < sample->count; i++)
		points[i] = ann_record_payload(ann_record_set_at(sample, i));
	ann_encoder_start_index(build->store, points, (int) sample->count);
}

/*
 * Every member trains on the same sample and so finds the same centroids, in no
 * more time than it would have waited for the leader to.
 */
static void
choose_partitions(AnnBuild *build, AnnBlock *block)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	double points = (double) build->shared->points;
	double fitting = (double) region_memory(build) / (double) build->point_format.size;
	AnnRecordSet sample;

	ann_build_init_sample(build, &sample);
	ann_spill_read(build->sample, 0, ann_record_set_add, &sample);

	/* As many regions as each has cells makes the tree cheapest to descend. */
	train_on_sample(block, &sample,
					Max(sqrt(points / ANN_CELL_SIZE),
						REGION_HEADROOM * points / Min(fitting, MAX_REGION_SIZE)));
	build->partitions = block->count;
	build->centroids = copy_centroids(block, build->context);
	if (build->team->member == 0)
		add_first_centre(build, &sample);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
ann_build_partition(AnnBuild *build)
{
	AnnTeam *team = build->team;
	AnnBlock block;
	Dealer dealer = {.build = build, .centroids = &block};

	ann_team_begin_phase(team, ANN_PHASE_PARTITION, build->shared->points);
	ann_block_init(&block, build->store->codec.dims);
	if (build->shared->points > 0)
		choose_partitions(build, &block);
	if (team->member == 0)
		ann_tree_create(build);

	build->partitioned =
		ann_build_spill(build, "partitioned", ANN_SPILL_TEAM, &build->point_format,
						Max(build->partitions, 1), Min(team->memory / 2, 16 * 1024 * 1024));
	dealer.target = build->partitioned;
	ann_spill_read(build->scanned, 0, deal_records, &dealer);
	ann_spill_finish(build->partitioned);
	ann_spill_drop(build->scanned);

	ann_team_wait(team);
	ann_spill_drop(build->sample);
	if (team->member != 0)
		ann_tree_open(build);
}

/* Give the cell's points the next node numbers, and write their codes. */
static void
encode_cell(Clusterer *clusterer, const uint32 *members, int count)
{
	AnnBuild *build = clusterer->build;
	const float *points[ANN_MAX_CELL_SIZE] = {0};

	for (int i = 0; i < count; i++)
		points[i] = ann_record_payload(ann_record_set_at(&clusterer->set, members[i]));
	ann_encoder_begin_cell(&clusterer->encoder, points, count);

	for (int i = 0; i < count; i++)
	{
		const AnnRecord *record = ann_record_set_at(&clusterer->set, members[i]);
		AnnCodeHeader *code = ann_record_fill(
			&build->code_format, ann_spill_add(build->codes, clusterer->partition), record->hash,
			clusterer->nodes, ann_record_row(&build->point_format, record));

		ann_encoder_encode(&clusterer->encoder, i, code);
		clusterer->node_of[members[i]] = clusterer->nodes++;
	}
}

/* Pass on the rows that the set dropped for having a vector that it held already. */
static void
keep_twins(void *arg, const char *records, int count)
{
	Clusterer *clusterer = arg;
	AnnBuild *build = clusterer->build;

	for (int i = 0; i < count; i++)
	{
		const AnnRecord *record = ann_record_at(&build->point_format, records, i);
		int place = ann_record_set_find(&clusterer->set, record);

		if (memcmp(&ann_record_set_at(&clusterer->set, place)->tid, &record->tid,
				   sizeof(ItemPointerData)) != 0)
			ann_record_fill(&build->row_format, ann_spill_add(build->twins, clusterer->partition),
							record->hash, clusterer->node_of[place],
							ann_record_row(&build->point_format, record));
	}
}

/* The set holds all of the region's points. */
static void
cluster_region(Clusterer *clusterer, AnnBranch *region)
{
	AnnBuild *build = clusterer->build;
	AnnPoints points = ann_link_points(&clusterer->set.held);
	uint32 *members = first_numbers(clusterer->set.count);
	float *centroid = palloc(build->point_format.payload_size);
	List *sizes =
		ann_cluster_cells(&clusterer->block, &points, members, (int) clusterer->set.count);

	region->kind = ANN_BRANCH_REGION;
	region->children = list_length(sizes);
	region->first_child = ann_tree_reserve(build, region->children);
	for (int i = 0; i < list_length(sizes); i++)
	{
		AnnBranch cell = {.kind = ANN_BRANCH_CELL,
						  .first_node = clusterer->nodes,
						  .nodes = list_nth_int(sizes, i)};

		ann_points_mean(&points, members, (int) cell.nodes, centroid);
		ann_tree_write(build, region->first_child + i, clusterer->partition, &cell, centroid);
		encode_cell(clusterer, members, (int) cell.nodes);
		members += cell.nodes;
	}
	ann_team_progress(build->team, clusterer->set.added);
}

static void cluster_bucket(Clusterer *clusterer, AnnSpill *spill, uint32 bucket, uint32 number,
						   const float *centroid, int depth);

/* The set holds a sample of the bucket's points. */
static void
cluster_fork(Clusterer *clusterer, AnnSpill *spill, uint32 bucket, AnnBranch *fork, int depth)
{
	AnnBuild *build = clusterer->build;
	AnnRecordSet *sample = &clusterer->set;
	AnnBlock *block = &clusterer->block;
	Dealer dealer = {.build = build, .centroids = block, .depth = depth};
	double distinct = ldexp(sample->count, sample->halvings);
	float *centroids;

	check_stack_depth();
	train_on_sample(block, sample, REGION_HEADROOM * distinct / sample->capacity);
	if (block->count == 1)
	{
		memcpy(ann_block_point(block, 1), block->points, build->point_format.payload_size);
		ann_block_prepare(block, 2, NULL);
		dealer.depth = MAX_DEPTH + depth;
	}
	centroids = copy_centroids(block, CurrentMemoryContext);
	fork->kind = ANN_BRANCH_FORK;
	fork->children = block->count;
	fork->first_child = ann_tree_reserve(build, fork->children);

	dealer.target =
		ann_spill_create(build->team, psprintf("fork%d", depth), ANN_SPILL_OWN,
						 build->point_format.size, fork->children, build->team->memory / 8);
	ann_spill_read(spill, bucket, deal_records, &dealer);
	ann_spill_finish(dealer.target);
	for (uint32 i = 0; i < fork->children; i++)
		cluster_bucket(clusterer, dealer.target, i, fork->first_child + i,
					   centroids + (size_t) i * block->dims, depth);
	ann_spill_drop(dealer.target);
}

/* Number and encode a bucket's points, which become the given branch of the tree. */
static void
cluster_bucket(Clusterer *clusterer, AnnSpill *spill, uint32 bucket, uint32 number,
			   const float *centroid, int depth)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg branch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	AnnRecordSet *set = &clusterer->set;
	AnnBranch branch = {.first_node = clusterer->nodes};

	ann_record_set_clear(set);
	ann_spill_read(spill, bucket, ann_record_set_add, set);
	if (set->halvings > 0)
		cluster_fork(clusterer, spill, bucket, &branch, depth + 1);
	else
	{
		cluster_region(clusterer, &branch);
		if (set->added > set->count)
			ann_spill_read(spill, bucket, keep_twins, clusterer);
	}
	branch.nodes = clusterer->nodes - branch.first_node;
	ann_tree_write(clusterer->build, number, clusterer->partition, &branch, centroid);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

void
ann_build_cluster(AnnBuild *build)
{
	AnnTeam *team = build->team;
	uint32 buckets = Max(build->partitions, 1);
	int dims = build->store->codec.dims;
	Clusterer clusterer = {.build = build};
	uint32 partition;

	ann_team_begin_phase(team, ANN_PHASE_CLUSTER, build->shared->points);

	/* These fill one bucket at a time. */
	build->codes =
		ann_build_spill(build, "codes", ANN_SPILL_TEAM, &build->code_format, buckets, SIZE_MAX);
	build->twins =
		ann_build_spill(build, "twins", ANN_SPILL_TEAM, &build->row_format, buckets, SIZE_MAX);

	ann_record_set_init(&clusterer.set, build->store,
						Min(build->shared->points + 1, MAX_REGION_SIZE), region_memory(build));
	ann_block_init(&clusterer.block, dims);
	ann_encoder_init(&clusterer.encoder, build->store, (double) build->shared->points);
	clusterer.node_of = palloc(clusterer.set.capacity * sizeof(uint32));

	while (ann_team_next_task(team, build->partitions, &partition))
	{
		clusterer.partition = (int) partition;
		clusterer.nodes = 0;
		cluster_bucket(&clusterer, build->partitioned, partition,
					   ann_tree_partition_branch(clusterer.partition),
					   build->centroids + (size_t) partition * dims, 0);
		build->shared->partition_nodes[partition] = clusterer.nodes;
		ann_spill_flush(build->codes, partition);
		ann_spill_flush(build->twins, partition);
	}
	ann_spill_finish(build->codes);
	ann_spill_finish(build->twins);

	ann_team_wait(team);
	ann_spill_drop(build->partitioned);
}
