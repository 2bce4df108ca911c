/*
 * shape.c
 *	  From an index's definition to the shape that its metapage records.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "filter/keys.h"
#include "index/input.h"
#include "index/options.h"
#include "index/shape.h"
#include "utils/lsyscache.h"

/* Any value would do; a fixed one makes builds repeatable. */
#define ROTATION_SEED UINT64CONST(0x616E6E7067726F74)

/* With fewer dimensions, one bit for each is too coarse to steer by. */
#define DISK_BINARY_DIMS 256

/* With fewer, a fine code is hardly larger than pq's. */
#define DISK_PQ_DIMS 64
#define DISK_PQ_SUBVECTOR_DIMS 4

/* In memory, a second code is worth its space once fetching fine codes is most of a walk. */
#define CACHED_BINARY_DIMS 1024

/* The declared dimensions of the first column, which a domain may have given it. */
static int
column_dims(Relation index, const AnnInputMethods *input)
{
	Form_pg_attribute column = TupleDescAttr(RelationGetDescr(index), 0);
	int32 typmod = column->atttypmod;

	if (getBaseTypeAndTypmod(column->atttypid, &typmod) == VARBITOID)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot index a column of type bit varying"),
						errhint("Declare the column as bit(n), or index a cast to that type.")));
	if (typmod < 1)
		ereport(
			ERROR,
			(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("column does not have dimensions"),
			 errhint("Declare the column as %s(n), or index a cast to that type.", input->name)));
	if (input->type == ANN_INPUT_BIT && typmod > ANN_MAX_BITS)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("cannot index bit strings of more than %d bits", ANN_MAX_BITS)));
	return typmod;
}

/* Returns ANN_QUANTIZER_AUTO if fine codes are to steer. */
static AnnQuantizer
auto_steering(Relation index, const AnnShape *shape)
{
	bool on_disk = ann_index_is_diskann(index);
	int dims = (int) shape->dims;

	if (ann_codec_refusal(shape->metric, ANN_QUANTIZER_BINARY, dims, 0) != NULL)
		return ANN_QUANTIZER_AUTO;
	if (dims >= (on_disk ? DISK_BINARY_DIMS : CACHED_BINARY_DIMS))
		return ANN_QUANTIZER_BINARY;
	return on_disk && dims >= DISK_PQ_DIMS ? ANN_QUANTIZER_PQ : ANN_QUANTIZER_AUTO;
}

static void
choose_codes(Relation index, const AnnInputMethods *input, const AnnOptions *options,
			 AnnShape *shape)
{
	AnnQuantizer quantizer = options->quantizer;
	int dims = (int) shape->dims;
	int subvectors = options->subvectors;
	const char *refusal;
	AnnCodec codec;

	if (dims > input->most_plain_dims)
	{
		if (quantizer != ANN_QUANTIZER_AUTO)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("index \"%s\" cannot use quantizer \"%s\"",
								   RelationGetRelationName(index), ann_quantizer_name(quantizer)),
							errdetail("Type %s(%d) has a code of its own.", input->name, dims)));
		quantizer = input->own_quantizer;
	}
	if (quantizer == ANN_QUANTIZER_AUTO)
	{
		quantizer = auto_steering(index, shape);
		subvectors = dims / DISK_PQ_SUBVECTOR_DIMS;
	}

	refusal = ann_codec_refusal(shape->metric, quantizer, dims, subvectors);
	if (refusal != NULL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("index \"%s\" cannot use quantizer \"%s\"",
							   RelationGetRelationName(index), ann_quantizer_name(quantizer)),
						errdetail_internal("%s", refusal)));

	if (quantizer == ANN_QUANTIZER_PQ)
	{
		ann_codec_init_pq(&codec, shape->metric, dims, subvectors, shape->seed);
		shape->subvectors = codec.subvectors;
	}
	if (ann_quantizer_steers(quantizer))
	{
		shape->steering = quantizer;
		quantizer = ANN_QUANTIZER_SQ8;
	}
	ann_codec_init(&codec, shape->metric, quantizer, dims, shape->seed);
	shape->quantizer = codec.quantizer;

	/* A steered walk wants a fine code just when it wants the node's edges: let one read do. */
	shape->packed =
		shape->steering != 0 && ann_index_is_diskann(index) &&
		ANN_PAYLOAD_SIZE % (ann_link_record_size(shape) + codec.code_size) <= ANN_PAYLOAD_SIZE / 5;
}

void
ann_index_shape(Relation index, AnnShape *shape)
{
	AnnOptions options = ann_index_options(index);
	AnnDistance distance = ann_index_distance(index);

	if (distance.input == NULL)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("the first column of index \"%s\" must be a vector",
							   RelationGetRelationName(index)),
						errhint("Put the vector first, and the columns to filter on after it.")));

	*shape = (AnnShape){.seed = ROTATION_SEED,
						.dims = column_dims(index, distance.input),
						.input = distance.input->type,
						.metric = distance.metric,
						.degree = options.degree,
						.alpha = options.alpha};

	/* With this slack, most of the edges that inserts add need no pruning. */
	shape->link_capacity = options.degree + Max(3, Min(options.degree / 4 - 1, 7));
	choose_codes(index, distance.input, &options, shape);
	ann_keys_shape(index, shape);
}
