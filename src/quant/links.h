/*
 * links.h
 *	  Link distances from one code to many, which is how pruning asks for them.
 */
#ifndef ANN_QUANT_LINKS_H
#define ANN_QUANT_LINKS_H

#include "quant/codec.h"

#define ANN_LARGEST_LINK_DISTANCE 1e37F

/* out[i] = ann_codec_link_distance(codec, from, to[i]), which is nonsense across epochs. */
extern void ann_codec_link_distances(const AnnCodec *codec, const AnnCodeHeader *from,
									 const AnnCodeHeader *const *to, int count, float *out);

#endif /* ANN_QUANT_LINKS_H */
