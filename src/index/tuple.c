/*
 * tuple.c
 *	  From an index's definition and a heap row's values to what the store holds.
 */
#include "postgres.h"

#include "filter/keys.h"
#include "index/options.h"
#include "index/tuple.h"
#include "types/vector.h"

/* Any value would do; a fixed one makes builds repeatable. */
#define ROTATION_SEED UINT64CONST(0x616E6E7067726F74)

extern Datum ann_vector_l2_distance(PG_FUNCTION_ARGS);
extern Datum ann_vector_negative_inner_product(PG_FUNCTION_ARGS);
extern Datum ann_vector_cosine_distance(PG_FUNCTION_ARGS);
extern Datum ann_vector_l1_distance(PG_FUNCTION_ARGS);

/* Returns 0 if the function is not a distance that an index can order by. */
AnnMetric
ann_function_metric(Oid function)
{
	FmgrInfo info;

	if (!OidIsValid(function))
		return 0;
	fmgr_info(function, &info);
	if (info.fn_addr == ann_vector_l2_distance)
		return ANN_METRIC_L2;
	if (info.fn_addr == ann_vector_negative_inner_product)
		return ANN_METRIC_IP;
	if (info.fn_addr == ann_vector_cosine_distance)
		return ANN_METRIC_COSINE;
	if (info.fn_addr == ann_vector_l1_distance)
		return ANN_METRIC_L1;
	return 0;
}

void
ann_index_shape(Relation index, AnnShape *shape)
{
	const AnnOptions *options = ann_index_options(index);
	AnnMetric metric = ann_function_metric(index_getprocid(index, 1, ANN_DISTANCE_PROC));
	int dims = TupleDescAttr(RelationGetDescr(index), 0)->atttypmod;
	AnnCodec codec;

	if (metric == 0)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("the first column of index \"%s\" must be a vector",
							   RelationGetRelationName(index)),
						errhint("Put the vector first, and the columns to filter on after it.")));
	if (dims < 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("column does not have dimensions"),
						errhint("Declare the column as vector(n), or index a cast to that type.")));
	if (options->ef_construction < 2 * options->m)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("ef_construction must be at least 2 * m"),
						errdetail("It is %d, and m is %d.", options->ef_construction, options->m)));

	ann_codec_init(&codec, metric, options->quantizer, dims, ROTATION_SEED);
	*shape = (AnnShape){.seed = codec.seed,
						.dims = dims,
						.input = ANN_INPUT_VECTOR,
						.metric = metric,
						.quantizer = codec.quantizer,
						.degree = 2 * options->m};

	/* With this slack, most of the edges that inserts add need no pruning. */
	shape->link_capacity = shape->degree + Max(3, options->m / 2 - 1);
	ann_keys_shape(index, shape);
}

int
ann_index_ef_construction(Relation index)
{
	return ann_index_options(index)->ef_construction;
}

void
ann_tuple_form(AnnStore *store, ItemPointer tid, const Datum *values, const bool *isnull,
			   AnnTuple *tuple)
{
	char *key = palloc(store->row_key_size);
	const AnnVector *vector;
	AnnPointKind kind;
	AnnDatum holder;

	ann_keys_form(store->rel, values, isnull, key);
	*tuple = (AnnTuple){.row = {*tid, key}, .list = ANN_LIST_NULL};
	if (isnull[0])
		return;

	vector = ann_datum_open(&holder, values[0]);
	ann_check_same_dims(store->codec.dims, vector->dim);
	tuple->hash =
		hash_bytes_extended((const unsigned char *) vector->x, vector->dim * sizeof(float), 0);
	tuple->point = palloc(vector->dim * sizeof(float));
	kind = ann_codec_normalize(&store->codec, vector->x, tuple->point);
	tuple->list = kind == ANN_POINT_ORDINARY    ? ANN_NO_NODE
				  : kind == ANN_POINT_UNDEFINED ? ANN_LIST_UNDEFINED
												: ANN_LIST_EXTREME;
	ann_datum_close(&holder);
}
