/*
 * pq.h
 *	  The codebooks of product quantization.
 *
 * A codebook is codec->centre_size bytes, about 260 a dimension, aligned as a
 * float and free of pointers: store and copy it as bytes.  Any bytes are a legal
 * codebook.  Pass it wherever codec.h asks for a centre.  Each code names its
 * codebook by an epoch below ANN_PQ_EPOCHS, and a query pays for a probe, of 512
 * bytes a subvector, for each epoch that it meets.
 *
 * An index that has too few points to train on starts with a seeded codebook.
 * It can train another when it has grown, and derive its codes anew at leisure.
 */
#ifndef ANN_PQ_H
#define ANN_PQ_H

#include "quant/codec.h"

/* Four points a centroid already match or beat a seeded codebook. */
#define ANN_PQ_LEAST_SAMPLE 1024
#define ANN_PQ_FULL_SAMPLE 16384

/*
 * A codebook that needs no training, and suits data of any scale.  "centre" is
 * a point among the data, or NULL.  The result depends only on the arguments, so
 * it need not be stored.
 */
extern void ann_pq_seed_codebook(const AnnCodec *codec, const float *centre, float *codebook);

extern bool ann_pq_is_seeded(const AnnCodec *codec, const float *codebook);

/* Writes point number "index" of a sample, the same each time.  It may longjmp. */
typedef void (*AnnSampleReader)(void *argument, int index, float *point);

/*
 * Training is ann_pq_train_begin(), then ann_pq_train_subspace() for each of
 * codec->subvectors, in any order or in several processes at once: each call
 * takes milliseconds, only reads the sample, and writes its own part of the
 * codebook.  Equal points give an equal codebook on one CPU.
 *
 * "count" is from 1 to ANN_PQ_FULL_SAMPLE, and each point is read three times.
 * "sample" is count * dims bytes, and "scratch" holds dims floats.
 */
extern void ann_pq_train_begin(const AnnCodec *codec, AnnSampleReader read, void *argument,
							   int count, int8_t *sample, float *codebook, float *scratch);
extern void ann_pq_train_subspace(const AnnCodec *codec, const int8_t *sample, int count,
								  int subspace, float *codebook);

#endif /* ANN_PQ_H */
