/*
 * scorer.c
 *	  Scoring nodes against one point.
 */
#include "postgres.h"

#include "storage/codes.h"

/* Codes are copied no more at a time than stay in the first-level cache. */
#define BATCH_BYTES 16384

/* The scorer allocates in the current context, and keeps the pointer to "point". */
void
ann_scorer_init(AnnScorer *scorer, AnnStore *store, const AnnCodec *codec, const float *point,
				AnnProbePurpose purpose)
{
	*scorer = (AnnScorer){.store = store, .codec = codec, .point = point, .purpose = purpose};
	scorer->context = CurrentMemoryContext;
	scorer->nprobes = store->meta.counters.centres + 1;
	scorer->probes = palloc0(scorer->nprobes * sizeof(AnnProbe *));
	scorer->batch = Max(1, Min(ANN_MAX_FETCH, BATCH_BYTES / codec->code_size));
	scorer->codes = palloc((size_t) scorer->batch * codec->code_size);
}

static const AnnProbe *
prepare_probe(AnnScorer *scorer, uint16 epoch)
{
	const AnnCodec *codec = scorer->codec;
	const float *centre = codec->quantizer == ANN_QUANTIZER_PQ
							  ? ann_codebook_get(scorer->store, epoch)
							  : ann_centre_get(scorer->store, epoch);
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

static void
score_copies(AnnScorer *scorer, int count, AnnScore *scores)
{
	const AnnCodec *codec = scorer->codec;
	size_t size = codec->code_size;

	for (int start = 0, end = 0; start < count; start = end)
	{
		const char *run = scorer->codes + start * size;
		uint16 epoch = ann_code_epoch(codec, run);

		while (end < count && ann_code_epoch(codec, scorer->codes + end * size) == epoch)
			end++;
		ann_codec_score_run(get_probe(scorer, epoch), run, end - start, scores + start);
	}
}

/*
 * Codes are scored as copies.  In place, each score would have to finish before
 * the atomic operation that releases its page, where now they overlap.
 */
void
ann_score_nodes(AnnScorer *scorer, const AnnNodeId *nodes, int count, AnnScore *scores)
{
	AnnStore *store = scorer->store;

	for (int first = 0; first < count; first += scorer->batch)
	{
		int size = Min(scorer->batch, count - first);

		if (scorer->codec == &store->codec)
			ann_codes_read(store, nodes + first, size, (AnnCodeHeader *) scorer->codes);
		else
			ann_steering_read(store, nodes + first, size, scorer->codes);
		score_copies(scorer, size, scores + first);
	}
}
