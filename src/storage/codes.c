/*
 * codes.c
 *	  Reading and writing nodes' codes.
 *
 * The code of a node that is being written may be absent, stale or torn.  That
 * is harmless: no snapshot taken so far can see the node's row.
 */
#include "postgres.h"

#include "storage/codes.h"

static uint32
epochs_known(const AnnStore *store, const AnnCodec *codec)
{
	if (codec->quantizer == ANN_QUANTIZER_PQ)
		return store->meta.counters.codebooks;
	return codec->centred ? store->meta.counters.centres : 1;
}

static void
read_codes(AnnStore *store, const AnnCodec *codec, const AnnArray *array, const AnnNodeId *nodes,
		   int count, char *codes)
{
	ann_array_gather(store, array, nodes, count, codes);

	for (int i = 0; i < count; i++)
	{
		char *code = codes + (size_t) i * array->record_size;

		if (likely(ann_code_epoch(codec, code) < epochs_known(store, codec)))
			continue;

		/* The epoch may be newer than our counters, or have been torn for want of a lock. */
		ann_array_read(store, array, nodes[i], code);
		ann_store_refresh(store);
		if (ann_code_epoch(codec, code) >= epochs_known(store, codec))
			ann_corrupted(store->rel, ann_array_block(store, array, nodes[i]),
						  "The code of node %u names epoch %u, which does not exist.", nodes[i],
						  ann_code_epoch(codec, code));
	}
}

/* Copy the nodes' codes, side by side, to "codes". */
void
ann_codes_read(AnnStore *store, const AnnNodeId *nodes, int count, AnnCodeHeader *codes)
{
	read_codes(store, &store->codec, &store->codes, nodes, count, (char *) codes);
}

void
ann_steering_read(AnnStore *store, const AnnNodeId *nodes, int count, void *codes)
{
	read_codes(store, &store->steering_codec, &store->steering_codes, nodes, count, codes);
}

/* Under pq, this uses the latest codebook, of which there must be one. */
void
ann_steering_derive(AnnStore *store, const AnnCodeHeader *code, void *steering)
{
	bool has_codebook = store->steering_codec.quantizer == ANN_QUANTIZER_PQ;
	uint16 epoch = has_codebook ? store->meta.counters.codebooks - 1 : 0;
	float *scratch = palloc(store->codec.dims * sizeof(float));

	ann_codec_derive(
		&store->steering_codec, &store->codec, code, ann_centre_get(store, code->epoch),
		has_codebook ? ann_codebook_get(store, epoch) : NULL, epoch, steering, scratch);
	pfree(scratch);
}

/* Write the code, and then the steering code that follows from it, if the index has those. */
void
ann_code_write(AnnStore *store, AnnNodeId node, const AnnCodeHeader *code)
{
	ann_array_write(store, &store->codes, node, code);
	if (ann_store_steers(store))
	{
		void *steering = palloc(store->steering_codes.record_size);

		ann_steering_derive(store, code, steering);
		ann_array_write(store, &store->steering_codes, node, steering);
		pfree(steering);
	}
}

void
ann_code_decode(AnnStore *store, const AnnCodeHeader *code, float *point)
{
	ann_codec_decode(&store->codec, code, ann_centre_get(store, code->epoch), point);
}

/* That is quicker, and as good for comparing one decoded point with another. */
void
ann_code_decode_rotated(AnnStore *store, const AnnCodeHeader *code, float *restrict point)
{
	ann_codec_residual(&store->codec, code, point);
	if (store->codec.centred)
	{
		const float *restrict centre = ann_centre_get_rotated(store, code->epoch);
		int dims = store->codec.dims;

		for (int i = 0; i < dims; i++)
			point[i] += centre[i];
	}
}
