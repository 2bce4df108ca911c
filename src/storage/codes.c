/*
 * codes.c
 *	  Nodes' codes, and scoring them in place.
 *
 * The code of a node that is being written may be absent, stale or torn.  That
 * is harmless: no snapshot taken so far can see the node's row.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/codes.h"

/* Nodes whose pages are looked up and prefetched together. */
#define BATCH 64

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

void
ann_code_read(AnnStore *store, AnnNodeId node, AnnCodeHeader *code)
{
	ann_array_read(store, ANN_FAMILY_CODES, &store->codes, node, code);
	check_epoch(store, node, code->epoch);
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

static inline const char *
guess_code(AnnStore *store, AnnPlace place)
{
	const char *payload = ann_page_guess(store, ANN_FAMILY_CODES, place.page);

	return payload ? payload + place.offset : NULL;
}

void
ann_code_prefetch(AnnStore *store, AnnNodeId node)
{
	const char *code = guess_code(store, ann_array_place(&store->codes, node));

	if (code)
		ann_prefetch(code, Min(store->codes.record_size, PREFETCH_BYTES));
}

/* The scorer allocates in the current context, and keeps the pointer to "point". */
void
ann_scorer_init(AnnScorer *scorer, AnnStore *store, const float *point, AnnProbePurpose purpose)
{
	*scorer = (AnnScorer){.store = store, .point = point, .purpose = purpose};
	scorer->context = CurrentMemoryContext;
	scorer->nprobes = store->meta.counters.centres + 1;
	scorer->probes = palloc0(scorer->nprobes * sizeof(AnnProbe *));
	scorer->code = palloc(store->codes.record_size);
}

static inline const AnnProbe *
prepared_probe(const AnnScorer *scorer, uint16 epoch)
{
	return epoch < scorer->nprobes ? scorer->probes[epoch] : NULL;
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

/* For a code that runs on to another page, or whose centre has yet to be read. */
static AnnScore
score_copy(AnnScorer *scorer, AnnNodeId node)
{
	const AnnProbe *probe;

	ann_code_read(scorer->store, node, scorer->code);
	probe = prepared_probe(scorer, scorer->code->epoch);
	if (probe == NULL)
		probe = prepare_probe(scorer, scorer->code->epoch);
	return ann_codec_score(probe, scorer->code);
}

/*
 * Memory latency is what a score costs, so codes are prefetched a few nodes
 * ahead, at the addresses that the hints suggest.  Only one page is pinned at a
 * time, and it is kept while the next node is on it too.
 */
static void
score_batch(AnnScorer *scorer, const AnnNodeId *nodes, int count, AnnScore *scores)
{
	AnnStore *store = scorer->store;
	uint32 size = store->codes.record_size;
	int lead = PREFETCH_BYTES / size + 1;
	AnnPlace places[BATCH];
	const char *guesses[BATCH];
	Buffer buffer = InvalidBuffer;
	int prefetched = 0;

	for (int i = 0; i < count; i++)
	{
		places[i] = ann_array_place(&store->codes, nodes[i]);
		guesses[i] = guess_code(store, places[i]);
		if (guesses[i])
			__builtin_prefetch(guesses[i]);
	}

	for (int i = 0; i < count; i++)
	{
		const AnnProbe *probe = NULL;

		for (; prefetched < count && prefetched <= i + lead; prefetched++)
			if (guesses[prefetched])
				ann_prefetch(guesses[prefetched], Min(size, PREFETCH_BYTES));

		if (places[i].offset + size <= ANN_PAYLOAD_SIZE)
		{
			const AnnCodeHeader *code;

			if (buffer == InvalidBuffer)
				buffer = ann_page_read(store, ANN_FAMILY_CODES, places[i].page, BUFFER_LOCK_SHARE);
			code = (AnnCodeHeader *) (ann_page_payload(BufferGetPage(buffer)) + places[i].offset);
			probe = prepared_probe(scorer, code->epoch);
			if (probe)
				scores[i] = ann_codec_score(probe, code);
		}

		if (buffer != InvalidBuffer &&
			(probe == NULL || i + 1 == count || places[i + 1].page != places[i].page))
		{
			UnlockReleaseBuffer(buffer);
			buffer = InvalidBuffer;
		}
		if (probe == NULL)
			scores[i] = score_copy(scorer, nodes[i]);
	}
}

void
ann_score_nodes(AnnScorer *scorer, const AnnNodeId *nodes, int count, AnnScore *scores)
{
	for (int first = 0; first < count; first += BATCH)
	{
		CHECK_FOR_INTERRUPTS();
		score_batch(scorer, nodes + first, Min(BATCH, count - first), scores + first);
	}
}
