/*
 * bulk_cluster.c
 *	  Putting points in cluster order, by a few rounds of k-means.
 *
 * Nothing here is random, so processes that train on the same points agree.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "graph/bulk_cluster.h"
#include "simd/simd.h"

#define CELL_ROUNDS 3

/* Within a cell, points are ordered in groups of about this many, which will share pages. */
#define GROUP_SIZE 16

/* Points that k-means has failed to part in this many attempts are cut where they lie. */
#define MAX_DEPTH 12

static void
store_label(void *arg, const AnnBlockRow *row)
{
	((uint8 *) arg)[row->index] = row->nearest;
}

void
ann_cluster_assign(AnnBlock *block, const AnnPoints *points, const uint32 *members, int count,
				   uint8 *labels)
{
	ann_block_compare(block, points, members, count, ANN_BLOCK_FOREIGN, store_label, labels);
}

/* Write the members to "sorted" by label.  Label i ends up in starts[i] to starts[i + 1]. */
static void
sort_by_label(const uint32 *members, const uint8 *labels, int count, int k, uint32 *sorted,
			  int *starts)
{
	memset(starts, 0, (k + 1) * sizeof(int));
	for (int i = 0; i < count; i++)
		starts[labels[i]]++;
	for (int i = 1; i <= k; i++)
		starts[i] += starts[i - 1];
	for (int i = count - 1; i >= 0; i--)
		sorted[--starts[labels[i]]] = members[i];
}

/* Group the members by their nearest column. */
static void
group_members(AnnBlock *block, const AnnPoints *points, const uint32 *members, int count,
			  uint32 *sorted, int *starts)
{
	uint8 *labels = palloc(count);

	ann_cluster_assign(block, points, members, count, labels);
	sort_by_label(members, labels, count, block->count, sorted, starts);
	pfree(labels);
}

/* Reorder the first k of the block's points so that each is followed by the nearest left. */
static void
chain_centroids(AnnBlock *block, int k)
{
	size_t size = block->dims * sizeof(float);

	for (int next = 1; next < k - 1; next++)
	{
		float least = INFINITY;
		int nearest = next;

		for (int i = next; i < k; i++)
		{
			float distance = ann_kernels.l2_squared(ann_block_point(block, next - 1),
													ann_block_point(block, i), block->dims);

			if (distance < least)
			{
				least = distance;
				nearest = i;
			}
		}
		memcpy(block->scratch, ann_block_point(block, nearest), size);
		memmove(ann_block_point(block, nearest), ann_block_point(block, next), size);
		memcpy(ann_block_point(block, next), block->scratch, size);
	}
}

void
ann_cluster_train(AnnBlock *block, const AnnPoints *points, const uint32 *members, int count, int k,
				  int rounds)
{
	uint32 *sorted = palloc(count * sizeof(uint32));
	int starts[ANN_BLOCK_MAX_COLUMNS + 1];

	k = Min(k, Min(count, block->capacity));
	for (int i = 0; i < k; i++)
		ann_points_copy(points,
						members[(int64) i * count / k + murmurhash32(i + count) % (count / k)],
						ann_block_point(block, i));

	for (int round = 0; round < rounds; round++)
	{
		ann_block_prepare(block, k, NULL);
		group_members(block, points, members, count, sorted, starts);
		k = 0;
		for (int i = 0; i < block->count; i++)
			if (starts[i + 1] > starts[i])
				ann_points_mean(points, sorted + starts[i], starts[i + 1] - starts[i],
								ann_block_point(block, k++));
	}
	chain_centroids(block, k);
	ann_block_prepare(block, k, NULL);
	pfree(sorted);
}

/* Reorder the members into clusters of about "size", and return how many there are. */
static int
split_members(AnnBlock *block, const AnnPoints *points, uint32 *members, int count, int size,
			  int rounds, int *starts)
{
	uint32 *sorted = palloc(count * sizeof(uint32));

	ann_cluster_train(block, points, members, count, (count + size - 1) / size, rounds);
	group_members(block, points, members, count, sorted, starts);
	memcpy(members, sorted, count * sizeof(uint32));
	pfree(sorted);
	return block->count;
}

static List *
add_cells(List *sizes, AnnBlock *block, const AnnPoints *points, uint32 *members, int count,
		  int depth)
{
	int starts[ANN_BLOCK_MAX_COLUMNS + 1];
	int k;

	if (count <= ANN_MAX_CELL_SIZE)
	{
		if (count > GROUP_SIZE)
			split_members(block, points, members, count, GROUP_SIZE, 1, starts);
		return lappend_int(sizes, count);
	}

	if (depth < MAX_DEPTH)
		k = split_members(block, points, members, count, ANN_CELL_SIZE, CELL_ROUNDS, starts);
	else
	{
		k = 2;
		starts[0] = 0;
		starts[1] = count / 2;
		starts[2] = count;
	}
	for (int i = 0; i < k; i++)
		if (starts[i + 1] > starts[i])
			sizes = add_cells(sizes, block, points, members + starts[i], starts[i + 1] - starts[i],
							  depth + 1);
	return sizes;
}

List *
ann_cluster_cells(AnnBlock *block, const AnnPoints *points, uint32 *members, int count)
{
	return count > 0 ? add_cells(NIL, block, points, members, count, 0) : NIL;
}
