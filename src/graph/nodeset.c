/*
 * nodeset.c
 *	  A set of node ids whose test is a bit probe.
 */
#include "postgres.h"

#include "graph/nodeset.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"

void
ann_nodeset_init(AnnNodeSet *set, uint32 nodes)
{
	set->context = CurrentMemoryContext;
	set->nchunks = nodes / ANN_NODESET_CHUNK_BITS + 1;
	set->chunks = palloc0(set->nchunks * sizeof(uint64 *));
}

uint64 *
ann_nodeset_make_chunk(AnnNodeSet *set, uint32 chunk)
{
	if (chunk >= set->nchunks)
	{
		uint32 nchunks = chunk + chunk / 8 + 1;

		set->chunks = repalloc(set->chunks, nchunks * sizeof(uint64 *));
		memset(set->chunks + set->nchunks, 0, (nchunks - set->nchunks) * sizeof(uint64 *));
		set->nchunks = nchunks;
	}
	set->chunks[chunk] = MemoryContextAllocZero(set->context, ANN_NODESET_CHUNK_BITS / 8);
	return set->chunks[chunk];
}

/* Both "first" and "count" are multiples of 8. */
void
ann_nodeset_add_flags(AnnNodeSet *set, AnnNodeId first, const uint8 *flags, int count)
{
	Assert(first % 8 == 0 && count % 8 == 0);

	for (int i = 0; i < count; i += 8)
	{
		uint64 eight;

		memcpy(&eight, flags + i, sizeof(eight));
		if (eight == 0)
			continue;

		/* The product gathers the low bit of each byte in its top byte. */
		eight = (pg_ntoh64(eight) * UINT64CONST(0x8040201008040201)) >> 56;
		*ann_nodeset_make_word(set, first + i) |= eight << ((first + i) % 64);
	}
}

void
ann_nodeset_add_range(AnnNodeSet *set, AnnNodeId first, uint32 count)
{
	while (count > 0)
	{
		uint32 bits = Min(count, 64 - first % 64);

		*ann_nodeset_make_word(set, first) |= PG_UINT64_MAX >> (64 - bits) << (first % 64);
		first += bits;
		count -= bits;
	}
}

int
ann_nodeset_list(const AnnNodeSet *set, AnnNodeId *cursor, AnnNodeId end, AnnNodeId *nodes,
				 int room)
{
	AnnNodeId node = *cursor;
	int count = 0;

	while (count < room && node < end)
	{
		const uint64 *word = ann_nodeset_word(set, node);
		uint64 rest = word ? *word >> (node % 64) : 0;

		if (rest != 0)
		{
			node += pg_rightmost_one_pos64(rest);
			if (node < end)
				nodes[count++] = node++;
		}
		else if (word != NULL)
			node = (node | 63) + 1;
		else if (node / ANN_NODESET_CHUNK_BITS < set->nchunks)
			node = (node | (ANN_NODESET_CHUNK_BITS - 1)) + 1;
		else
			node = end;
	}
	*cursor = Min(node, end);
	return count;
}
