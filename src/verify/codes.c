/*
 * codes.c
 *	  Checking centres, codes and steering codes.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "simd/simd.h"
#include "storage/codes.h"
#include "verify/verify.h"

/* Rounding, as a share of a point's length: in decoding it, and on another CPU in making it. */
#define POINT_ROUNDING 1e-5
#define SQUARE_ROUNDING 1e-3

/* Sparse points have no coordinates to compare, so try the bound on the point's own key. */
static bool
sparse_code_fits(const AnnCodec *codec, const AnnCodeHeader *code, const float *point)
{
	AnnProbe *probe = palloc(codec->probe_size);
	float key = codec->metric == ANN_METRIC_IP ? -ann_codec_square(codec, point) : 0;

	ann_codec_prepare(codec, point, NULL, ANN_PROBE_CERTAIN, probe,
					  palloc(codec->dims * sizeof(float)));
	return ann_codec_score(probe, code).lower <= key;
}

/* Whether the code keeps the promises that a scan's bounds rest on. */
bool
ann_verify_code_fits(AnnStore *store, const AnnCodeHeader *code, const float *point)
{
	int dims = store->codec.dims;
	const float *centre = ann_centre_get(store, code->epoch);
	float *decoded = palloc(dims * sizeof(float));
	double square = ann_kernels.dot(point, point, dims);
	double residual = sqrt(centre ? ann_kernels.l2_squared(point, centre, dims) : square);
	double rounding = POINT_ROUNDING * (sqrt(square) + residual) + sqrt(FLT_MIN);
	double error;

	if (store->codec.quantizer == ANN_QUANTIZER_SPARSE)
		return sparse_code_fits(&store->codec, code, point);

	ann_code_decode(store, code, decoded);
	if (store->codec.metric == ANN_METRIC_L1)
		error = ann_kernels.l1(point, decoded, dims) - rounding * sqrt(dims);
	else
		error = sqrt(ann_kernels.l2_squared(point, decoded, dims)) - rounding;

	return error <= code->error &&
		   fabs(sqrt(code->residual_square) - residual) <= SQUARE_ROUNDING * residual + rounding;
}

static void
check_centres(AnnStore *store)
{
	for (uint32 epoch = 0; store->codec.centred && epoch < store->meta.counters.centres; epoch++)
	{
		const float *centre = ann_centre_get(store, epoch);

		for (int i = 0; i < store->codec.dims; i++)
			if (!isfinite(centre[i]))
				ann_corrupted(store->rel, ann_array_block(store, &store->centres, epoch),
							  "The centre of epoch %u is not finite.", epoch);
	}
}

/*
 * Whether a steering code is the one that follows from the fine code.  The CPU that
 * made it may have rounded its header otherwise, and decided a near tie.
 */
static bool
steering_fits(AnnStore *store, const AnnCodeHeader *code, const char *steering, char *derived,
			  float *scratch)
{
	const AnnCodec *codec = &store->steering_codec;
	bool is_pq = codec->quantizer == ANN_QUANTIZER_PQ;
	int header = is_pq ? codec->code_size - codec->subvectors : (int) sizeof(AnnCodeHeader);
	uint16 epoch = ann_code_epoch(codec, steering);
	int different = 0;

	ann_codec_derive(codec, &store->codec, code, ann_centre_get(store, code->epoch),
					 is_pq ? ann_codebook_get(store, epoch) : NULL, epoch, derived, scratch);
	for (int i = header; i < codec->code_size; i++)
		different += steering[i] != derived[i];
	return ann_code_epoch(codec, derived) == epoch && different <= 1 + codec->code_size / 16;
}

/* Reading a code checks its epoch.  A walk may come to any node's, even a free one's. */
void
ann_verify_codes(AnnVerifier *verifier)
{
	AnnStore *store = verifier->store;
	const AnnArray *array = &store->steering_codes;
	AnnCodeHeader *code = palloc(store->codes.record_size);
	char *steering = palloc(array->record_size);
	char *derived = palloc(array->record_size);
	float *scratch = palloc(store->codec.dims * sizeof(float));

	/* A crash can tear a code that runs on, if it is being derived again for a new codebook. */
	bool whole = array->per_page > 0 || store->meta.shape.steering != ANN_QUANTIZER_PQ;

	check_centres(store);
	for (AnnNodeId node = 0, nodes = store->meta.counters.nodes; node < nodes; node++)
	{
		ann_code_read(store, node, code);
		if (!ann_store_steers(store))
			continue;
		ann_steering_read(store, &node, 1, steering);
		if (verifier->quiet && whole && ann_nodeset_has(&verifier->live, node) &&
			!steering_fits(store, code, steering, derived, scratch))
			ann_corrupted(store->rel, ann_array_block(store, array, node),
						  "The steering code of node %u does not follow from its code.", node);
	}
}
