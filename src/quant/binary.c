/*
 * binary.c
 *	  The quantizer that keeps the sign of each dimension: RaBitQ.
 */
#include <string.h>

#include "quant/scaled.h"
#include "simd/simd.h"

static int
payload_size(int dims)
{
	return (dims + 31) / 32 * 4;
}

static int
code_size(const AnnCodec *codec)
{
	return (int) sizeof(AnnCodeHeader) + payload_size(codec->dims);
}

static int
query_size(const AnnCodec *codec)
{
	return 8 * payload_size(codec->dims);
}

static void
encode(const AnnCodec *codec, const float *residual, AnnCodeHeader *code)
{
	uint8_t *payload = ann_code_payload(code);
	int dims = codec->dims;
	int8_t signs[ANN_MAX_DIMS];

	memset(signs, -1, query_size(codec));
	for (int i = 0; i < dims; i++)
		signs[i] = residual[i] > 0 ? 1 : -1;
	for (int i = 0; i < payload_size(dims); i++)
	{
		uint8_t byte = 0;

		for (int bit = 0; bit < 8; bit++)
			byte |= (signs[8 * i + bit] > 0) << bit;
		payload[i] = byte;
	}
	ann_scaled_fit(residual, signs, dims, code);
}

static void
prepare(AnnProbe *probe, const float *query, const float *centre, AnnQueryFacts *facts)
{
	(void) centre;
	ann_scaled_prepare_bytes(probe, query, 8 * payload_size(probe->dims), facts);
}

static void
score(const AnnProbe *probe, const void *codes, int count, AnnScore *scores)
{
	int32_t dots[ANN_SCORE_CHUNK];

	ann_kernels.bit_dots(ann_probe_query(probe), ann_code_payload(codes), payload_size(probe->dims),
						 probe->code_size, count, dots);
	for (int i = 0; i < count; i++)
		dots[i] = 2 * dots[i] - probe->query_sum;
	ann_scaled_scores(probe, codes, probe->code_size, dots, count, scores);
}

const AnnQuantizerMethods ann_quantizer_binary = {
	.code_size = code_size,
	.query_size = query_size,
	.encode = encode,
	.prepare = prepare,
	.score = score,
};
