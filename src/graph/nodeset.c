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
	uint64 bits = 0;

	Assert(first % 8 == 0 && count % 8 == 0);

	for (int i = 0; i < count; i += 8)
	{
		uint32 shift = (first + i) % 64;
		uint64 eight;

		/* The product gathers the low bit of each byte in its top byte. */
		memcpy(&eight, flags + i, sizeof(eight));
		bits |= (pg_ntoh64(eight) * UINT64CONST(0x8040201008040201)) >> 56 << shift;
		if (shift == 56 || i + 8 == count)
		{
			*ann_nodeset_make_word(set, first + i) |= bits;
			bits = 0;
		}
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

/* Where most words hold a member or two, no branch on how many could be predicted. */
static inline int
list_word(uint64 bits, AnnNodeId first, AnnNodeId *nodes)
{
	int count = 0;

	do
	{
		for (int i = 0; i < 3; i++)
		{
			nodes[count] = first + pg_rightmost_one_pos64(bits | UINT64CONST(1) << 63);
			count += bits != 0;
			bits &= bits - 1;
		}
	} while (bits != 0);
	return count;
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
		bool sparse = (node - *cursor) / 256 > (uint32) count;

		if (!sparse && word != NULL && room - count > 64 && (node | 63) < end)
		{
			count += list_word(rest, node, nodes + count);
			node = (node | 63) + 1;
		}
		else if (rest != 0)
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
