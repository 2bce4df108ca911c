/*
 * links.c
 *	  Link distances from one code to many, which is how pruning asks for them.
 */
#include "quant/links.h"
#include "quant/scaled.h"
#include "simd/simd.h"

static void
sq8_distances(int dims, const AnnCodeHeader *from, const AnnCodeHeader *const *to, int count,
			  float *out)
{
	const int8_t *payloads[ANN_SCORE_CHUNK];
	int32_t dots[ANN_SCORE_CHUNK];

	payloads[0] = ann_code_payload(to[0]);
	for (int i = 1; i < count; i++)
		payloads[i] = ann_code_payload(to[i]);
	ann_kernels.int8_dots(ann_code_payload(from), payloads, dims, count, dots);
	for (int i = 0; i < count; i++)
	{
		float distance = ann_scaled_distance(from, to[i], dots[i]);

		distance = distance < ANN_LARGEST_LINK_DISTANCE ? distance : ANN_LARGEST_LINK_DISTANCE;
		out[i] = distance > 0 ? distance : 0;
	}
}

void
ann_codec_link_distances(const AnnCodec *codec, const AnnCodeHeader *from,
						 const AnnCodeHeader *const *to, int count, float *out)
{
	if (codec->quantizer == ANN_QUANTIZER_SQ8 &&
		(codec->metric == ANN_METRIC_L2 || codec->metric == ANN_METRIC_COSINE))
		for (int first = 0; first < count; first += ANN_SCORE_CHUNK)
			sq8_distances(codec->dims, from, to + first,
						  ann_smaller(count - first, ANN_SCORE_CHUNK), out + first);
	else
		for (int i = 0; i < count; i++)
			out[i] = ann_codec_link_distance(codec, from, to[i]);
}
