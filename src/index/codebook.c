/*
 * codebook.c
 *	  Training the codebooks of an index whose steering codes are pq.
 *
 * An index that starts small starts with a codebook that needs no training.  As it
 * grows, one inserter trains a better one from the fine codes and derives the
 * steering codes again, while the others carry on.  Each code names its codebook,
 * so that can stop anywhere.
 */
#include "postgres.h"

#include "commands/vacuum.h"
#include "compat.h"
#include "index/codebook.h"
#include "miscadmin.h"
#include "quant/pq.h"
#include "storage/codes.h"

/* The sizes at which a growing index is trained. */
#define FIRST_TRAINING (2 * ANN_PQ_LEAST_SAMPLE)
#define LAST_TRAINING ANN_PQ_FULL_SAMPLE

typedef struct Sample
{
	AnnStore *store;
	uint32 nodes;
	int count;
	AnnCodeHeader *code;
} Sample;

static void
read_sample(void *arg, int index, float *point)
{
	const Sample *sample = arg;

	ann_code_read(sample->store, (uint64) sample->nodes * index / sample->count, sample->code);
	ann_code_decode(sample->store, sample->code, point);
}

static void
train(AnnStore *store, float *codebook)
{
	const AnnCodec *codec = &store->steering_codec;
	uint32 nodes = store->meta.counters.nodes;
	double fitting = Max(maintenance_work_mem * 1024.0 / 2 / codec->dims, ANN_PQ_LEAST_SAMPLE);
	Sample sample = {store, nodes, (int) Min(Min(nodes, ANN_PQ_FULL_SAMPLE), fitting),
					 palloc(store->codec.code_size)};
	int8 *values = palloc((size_t) sample.count * codec->dims);
	float *scratch = palloc(codec->dims * sizeof(float));

	ann_pq_train_begin(codec, read_sample, &sample, sample.count, values, codebook, scratch);
	for (int subspace = 0; subspace < codec->subvectors; subspace++)
	{
		CHECK_FOR_INTERRUPTS();
		ann_pq_train_subspace(codec, values, sample.count, subspace, codebook);
	}
	pfree(values);
}

/* Returns false if another backend has added one first. */
static bool
add_codebook(AnnStore *store)
{
	float *codebook = palloc(store->steering_codec.centre_size);
	uint32 epoch = store->meta.counters.codebooks;

	if (store->meta.counters.nodes < ANN_PQ_LEAST_SAMPLE)
		ann_pq_seed_codebook(&store->steering_codec, ann_centre_get(store, 0), codebook);
	else
		train(store, codebook);
	return ann_codebook_add(store, epoch, codebook);
}

void
ann_codebook_ensure(AnnStore *store)
{
	if (store->meta.shape.steering == ANN_QUANTIZER_PQ && store->meta.counters.codebooks == 0)
		add_codebook(store);
}

/*
 * An insert may be writing the node, fine code first.  If our steering code lands
 * after its own, we see its fine code when we look again.
 */
static void
derive_again(AnnStore *store, AnnNodeId node, AnnCodeHeader *before, AnnCodeHeader *after,
			 void *steering)
{
	do
	{
		ann_code_read(store, node, before);
		ann_steering_derive(store, before, steering);
		ann_array_write(store, &store->steering_codes, node, steering);
		ann_code_read(store, node, after);
	} while (memcmp(before, after, store->codec.code_size) != 0);
}

static void
train_again(AnnStore *store)
{
	AnnCodeHeader *codes;
	void *steering;

	if (store->meta.counters.codebooks == ANN_PQ_EPOCHS || !add_codebook(store))
		return;

	codes = palloc(2 * (size_t) store->codec.code_size);
	steering = palloc(store->steering_codec.code_size);
	for (AnnNodeId node = 0, end = store->meta.counters.nodes; node < end; node++)
	{
		ann_vacuum_delay_point();
		derive_again(store, node, codes, ann_code_in(store, codes, 1), steering);
	}
}

void
ann_codebook_grow(AnnStore *store, uint32 nodes)
{
	if (store->meta.shape.steering == ANN_QUANTIZER_PQ &&
		(nodes == FIRST_TRAINING || nodes == LAST_TRAINING))
		train_again(store);
}

void
ann_codebook_catch_up(AnnStore *store)
{
	const AnnCounters *counters = &store->meta.counters;

	if (store->meta.shape.steering == ANN_QUANTIZER_PQ && counters->codebooks == 1 &&
		counters->nodes >= FIRST_TRAINING &&
		ann_pq_is_seeded(&store->steering_codec, ann_codebook_get(store, 0)))
		train_again(store);
}
