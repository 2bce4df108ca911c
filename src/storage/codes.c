/*
 * codes.c
 *	  Nodes' codes, and scoring them.
 *
 * The code of a node that is being written may be absent, stale or torn.  That
 * is harmless: no snapshot taken so far can see the node's row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/codes.h"

/* Codes that are fetched together: so many, and no more than stay in the first-level cache. */
#define BATCH 64
#define BATCH_BYTES 16384

/* About what the CPU can have on its way from memory at once. */
#define PREFETCH_BYTES 2048

static void
check_epoch(AnnStore *store, AnnNodeId node, uint16 epoch)
{
	const AnnCounters *counters = &store->meta.counters;

	if (store->codec.centred && epoch >= counters->centres)
		ann_store_refresh(store);
	if (epoch >= (store->codec.centred ? counters->centres : 1))
		ann_corrupted(
			store->rel,
			ann_directory_find(store, ANN_FAMILY_CODES, ann_array_place(&store->codes, node).page),
			"The code of node %u names epoch %u, which does not exist.", node, epoch);
}

/*
 * Memory latency is what a code costs, so codes are prefetched a few nodes ahead,
 * at the addresses that the hints suggest.  Only one page is pinned at a time, and
 * it is kept while the next node is on it too.
 */
static void
read_batch(AnnStore *store, const AnnNodeId *nodes, int count, char *codes)
{
	size_t size = store->codes.record_size;
	int lead = (int) (PREFETCH_BYTES / size) + 1;
	AnnPlace places[BATCH];
	const char *guesses[BATCH];
	Buffer buffer = InvalidBuffer;
	int prefetched = 0;

	for (int i = 0; i < count; i++)
	{
		places[i] = ann_array_place(&store->codes, nodes[i]);
		guesses[i] = ann_page_guess(store, ANN_FAMILY_CODES, places[i].page);
		if (guesses[i])
			__builtin_prefetch(guesses[i] + places[i].offset);
	}

	for (int i = 0; i < count; i++)
	{
		bool runs_on = places[i].offset + size > ANN_PAYLOAD_SIZE;

		for (; prefetched < count && prefetched <= i + lead; prefetched++)
			if (guesses[prefetched])
				ann_prefetch(guesses[prefetched] + places[prefetched].offset,
							 Min(size, PREFETCH_BYTES));

		if (buffer != InvalidBuffer && (runs_on || places[i].page != places[i - 1].page))
		{
			ReleaseBuffer(buffer);
			buffer = InvalidBuffer;
		}
		if (runs_on)
		{
			ann_array_read(store, ANN_FAMILY_CODES, &store->codes, nodes[i], codes + i * size);
			continue;
		}
		if (buffer == InvalidBuffer)
			buffer = ann_page_pin_if_cached(store, ANN_FAMILY_CODES, places[i].page);
		if (buffer == InvalidBuffer)
		{
			buffer = ann_page_read(store, ANN_FAMILY_CODES, places[i].page, BUFFER_LOCK_SHARE);
			LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
		}
		memcpy(codes + i * size, ann_page_payload(BufferGetPage(buffer)) + places[i].offset, size);
	}
	if (buffer != InvalidBuffer)
		ReleaseBuffer(buffer);
}

/* Copy the nodes' codes, side by side, to "codes". */
void
ann_codes_read(AnnStore *store, const AnnNodeId *nodes, int count, AnnCodeHeader *codes)
{
	for (int first = 0; first < count; first += BATCH)
	{
		CHECK_FOR_INTERRUPTS();
		read_batch(store, nodes + first, Min(BATCH, count - first),
				   (char *) ann_code_in(store, codes, first));
	}
	for (int i = 0; i < count; i++)
		if (unlikely(ann_code_in(store, codes, i)->epoch != 0 || store->meta.counters.centres == 0))
			check_epoch(store, nodes[i], ann_code_in(store, codes, i)->epoch);
}

void
ann_code_write(AnnStore *store, AnnNodeId node, const AnnCodeHeader *code)
{
	ann_array_write(store, ANN_FAMILY_CODES, &store->codes, node, code);
}

void
ann_code_decode(AnnStore *store, const AnnCodeHeader *code, float *point)
{
	ann_codec_decode(&store->codec, code, ann_centre_get(store, code->epoch), point);
}

/* The scorer allocates in the current context, and keeps the pointer to "point". */
void
ann_scorer_init(AnnScorer *scorer, AnnStore *store, const float *point, AnnProbePurpose purpose)
{
	*scorer = (AnnScorer){.store = store, .point = point, .purpose = purpose};
	scorer->context = CurrentMemoryContext;
	scorer->nprobes = store->meta.counters.centres + 1;
	scorer->probes = palloc0(scorer->nprobes * sizeof(AnnProbe *));
	scorer->batch = Max(1, Min(BATCH, BATCH_BYTES / (int) store->codes.record_size));
	scorer->codes = palloc((size_t) scorer->batch * store->codes.record_size);
}

static const AnnProbe *
prepare_probe(AnnScorer *scorer, uint16 epoch)
{
	const AnnCodec *codec = &scorer->store->codec;
	const float *centre = ann_centre_get(scorer->store, epoch);
	float *scratch = palloc(codec->dims * sizeof(float));

	if (epoch >= scorer->nprobes)
	{
		scorer->probes = repalloc(scorer->probes, (epoch + 1) * sizeof(AnnProbe *));
		while (scorer->nprobes <= epoch)
			scorer->probes[scorer->nprobes++] = NULL;
	}
	scorer->probes[epoch] = MemoryContextAlloc(scorer->context, codec->probe_size);
	ann_codec_prepare(codec, scorer->point, centre, scorer->purpose, scorer->probes[epoch],
					  scratch);
	pfree(scratch);
	return scorer->probes[epoch];
}

static inline const AnnProbe *
get_probe(AnnScorer *scorer, uint16 epoch)
{
	if (likely(epoch < scorer->nprobes && scorer->probes[epoch] != NULL))
		return scorer->probes[epoch];
	return prepare_probe(scorer, epoch);
}

/*
 * Codes are scored as copies.  In place, each score would have to finish before
 * the atomic operations that release its page, where now they overlap.
 */
void
ann_score_nodes(AnnScorer *scorer, const AnnNodeId *nodes, int count, AnnScore *scores)
{
	AnnStore *store = scorer->store;

	for (int first = 0; first < count; first += scorer->batch)
	{
		int size = Min(scorer->batch, count - first);

		ann_codes_read(store, nodes + first, size, scorer->codes);
		for (int start = 0, end = 0; start < size; start = end)
		{
			const AnnCodeHeader *run = ann_code_in(store, scorer->codes, start);

			while (end < size && ann_code_in(store, scorer->codes, end)->epoch == run->epoch)
				end++;
			ann_codec_score_run(get_probe(scorer, run->epoch), run, end - start,
								scores + first + start);
		}
	}
}
