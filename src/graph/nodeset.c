/*
 * nodeset.c
 *	  A set of node ids whose test is a bit probe.
 */
#include "postgres.h"

#include "graph/nodeset.h"
#include "port/pg_bitutils.h"
#include "simd/simd.h"

#define CHUNK_WORDS (ANN_NODESET_CHUNK_BITS / 64)

StaticAssertDecl(CHUNK_WORDS == 64, "one word tells which of a chunk's words have members");

const uint64 ann_nodeset_empty_chunk[CHUNK_WORDS] = {0};

static void
add_empty_chunks(AnnNodeSet *set, uint32 nchunks)
{
	for (uint32 i = set->nchunks; i < nchunks; i++)
		set->chunks[i] = unconstify(uint64 *, &ann_nodeset_empty_chunk[0]);
	set->nchunks = nchunks;
}

void
ann_nodeset_init(AnnNodeSet *set, uint64 nodes)
{
	uint32 nchunks = nodes / ANN_NODESET_CHUNK_BITS + 1;

	*set = (AnnNodeSet){CurrentMemoryContext, palloc(nchunks * sizeof(uint64 *)), 0};
	add_empty_chunks(set, nchunks);
}

void
ann_nodeset_make_chunk(AnnNodeSet *set, uint32 chunk)
{
	if (chunk >= set->nchunks)
	{
		uint32 nchunks = chunk + chunk / 8 + 1;

		set->chunks = repalloc(set->chunks, nchunks * sizeof(uint64 *));
		add_empty_chunks(set, nchunks);
	}
	set->chunks[chunk] = MemoryContextAllocZero(set->context, sizeof(ann_nodeset_empty_chunk));
}

void
ann_nodeset_add_bits(AnnNodeSet *set, AnnNodeId first, const uint64 *bits, int count)
{
	uint32 shift = first % 64;

	for (int i = 0; i < count; i += 64)
	{
		*ann_nodeset_make_word(set, first + i) |= bits[i / 64] << shift;
		if (shift > 0 && i + 64 - (int) shift < count)
			*ann_nodeset_make_word(set, first + i + 64) |= bits[i / 64] >> (64 - shift);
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

AnnNodeId
ann_nodeset_next(const AnnNodeSet *set, AnnNodeId from)
{
	while (from / ANN_NODESET_CHUNK_BITS < set->nchunks)
	{
		const uint64 *chunk = set->chunks[from / ANN_NODESET_CHUNK_BITS];
		uint64 rest = chunk[from / 64 % CHUNK_WORDS] >> (from % 64);

		if (rest != 0)
			return from + pg_rightmost_one_pos64(rest);
		from = (from | (chunk == ann_nodeset_empty_chunk ? ANN_NODESET_CHUNK_BITS - 1 : 63)) + 1;
	}
	return ANN_NO_NODE;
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

static uint64
words_in_use(const uint64 *chunk)
{
	uint64 empty = PG_UINT64_MAX;

	if (chunk != ann_nodeset_empty_chunk)
		ann_kernels.keep_range(chunk, sizeof(uint64), CHUNK_WORDS,
							   (AnnBitRange){PG_UINT64_MAX, 0, 0}, &empty);
	return ~empty;
}

int
ann_nodeset_list(const AnnNodeSet *set, AnnNodeId *cursor, AnnNodeId end, AnnNodeId *nodes,
				 int room)
{
	AnnNodeId from = *cursor;
	int count = 0;

	Assert(room > 64);
	while (from < end && from / ANN_NODESET_CHUNK_BITS < set->nchunks)
	{
		const uint64 *chunk = set->chunks[from / ANN_NODESET_CHUNK_BITS];
		AnnNodeId base = from - from % ANN_NODESET_CHUNK_BITS;
		uint64 used = words_in_use(chunk) & PG_UINT64_MAX << (from - base) / 64;

		for (; used != 0; used &= used - 1)
		{
			AnnNodeId first = base + 64 * pg_rightmost_one_pos64(used);
			uint64 bits = chunk[(first - base) / 64];

			if (first >= end || room - count <= 64)
			{
				*cursor = Min(first, end);
				return count;
			}
			if (first < from)
				bits &= PG_UINT64_MAX << (from - first);
			if (end - first < 64)
				bits &= ~(PG_UINT64_MAX << (end - first));
			count += list_word(bits, first, nodes + count);
		}
		from = base + ANN_NODESET_CHUNK_BITS;
	}
	*cursor = end;
	return count;
}
