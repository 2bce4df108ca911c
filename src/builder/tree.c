/*
 * tree.c
 *	  The tree of clusters, in one temporary file that all members share.
 */
#include "postgres.h"

#include <fcntl.h>

#include "builder/tree.h"

#define FILE_NAME "tree"

/* The file is an array of these, by branch number.  The root is not stored. */
typedef struct StoredBranch
{
	AnnBranch branch;
	int partition;
	float centroid[FLEXIBLE_ARRAY_MEMBER];
} StoredBranch;

static size_t
stored_size(const AnnBuild *build)
{
	return offsetof(StoredBranch, centroid) + build->point_format.payload_size;
}

void
ann_tree_create(AnnBuild *build)
{
	build->tree = FileSetCreate(build->team->files, FILE_NAME);
	build->shared->branches = ann_tree_partition_branch(build->partitions);
}

void
ann_tree_open(AnnBuild *build)
{
	build->tree = ann_file_open(build->team, FILE_NAME, O_RDWR);
}

uint32
ann_tree_reserve(AnnBuild *build, uint32 count)
{
	uint32 first;

	SpinLockAcquire(&build->shared->mutex);
	first = build->shared->branches;
	build->shared->branches += count;
	SpinLockRelease(&build->shared->mutex);
	return first;
}

void
ann_tree_write(AnnBuild *build, uint32 number, int partition, const AnnBranch *branch,
			   const float *centroid)
{
	size_t size = stored_size(build);
	StoredBranch *stored = palloc(size);

	stored->branch = *branch;
	stored->partition = partition;
	memcpy(stored->centroid, centroid, build->point_format.payload_size);
	ann_codec_rotate(&build->store->codec, stored->centroid);
	ann_file_write(build->tree, (uint64) number * size, stored, size);
	pfree(stored);
}

void
ann_tree_read_branch(void *arg, uint32 number, AnnBranch *branch)
{
	const AnnBuild *build = arg;
	StoredBranch stored;

	if (number == ANN_ROOT_BRANCH)
	{
		*branch = (AnnBranch){.kind = ANN_BRANCH_FORK,
							  .nodes = build->first_nodes[build->partitions],
							  .first_child = ann_tree_partition_branch(0),
							  .children = build->partitions};
		return;
	}
	ann_file_read(build->tree, (uint64) number * stored_size(build), &stored, sizeof(stored));
	*branch = stored.branch;
	branch->first_node += build->first_nodes[stored.partition];
}

void
ann_tree_read_centroids(void *arg, uint32 first, int count, float *centroids)
{
	const AnnBuild *build = arg;
	size_t size = stored_size(build);
	size_t centroid_size = build->point_format.payload_size;
	char *stored = palloc(count * size);

	ann_file_read(build->tree, (uint64) first * size, stored, count * size);
	for (int i = 0; i < count; i++)
		memcpy((char *) centroids + i * centroid_size,
			   stored + i * size + offsetof(StoredBranch, centroid), centroid_size);
	pfree(stored);
}
