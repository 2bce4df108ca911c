/*
 * tuple.c
 *	  From a heap row's values to what the store holds.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "filter/keys.h"
#include "index/tuple.h"

AnnPointKind
ann_value_point(const AnnStore *store, const AnnValue *value, float *point)
{
	const AnnInputMethods *input = ann_index_distance(store->rel).input;

	if (input->type != store->meta.shape.input)
		ann_corrupted(store->rel, ANN_META_BLOCK, "The metapage names the wrong type.");

	/* Comparing such a query with a row raises the error. */
	if (input->dims(value) != store->meta.shape.dims)
		return ANN_POINT_EXTREME;
	input->to_floats(&store->codec, value, point);
	return ann_codec_normalize(&store->codec, point, point);
}

void
ann_tuple_form(AnnStore *store, ItemPointer tid, const Datum *values, const bool *isnull,
			   AnnTuple *tuple)
{
	char *key = palloc(store->row_key_size);
	const AnnValue *value;
	AnnPointKind kind;
	AnnDatum holder;

	ann_keys_form(store->rel, values, isnull, key);
	*tuple = (AnnTuple){.row = {*tid, key}, .list = ANN_LIST_NULL};
	if (isnull[0])
		return;

	value = ann_datum_open(&holder, values[0]);
	tuple->hash = hash_bytes_extended((const unsigned char *) VARDATA(value),
									  (int) VARSIZE(value) - VARHDRSZ, 0);
	tuple->point = palloc(store->codec.dims * sizeof(float));
	kind = ann_value_point(store, value, tuple->point);
	tuple->list = kind == ANN_POINT_ORDINARY    ? ANN_NO_NODE
				  : kind == ANN_POINT_UNDEFINED ? ANN_LIST_UNDEFINED
												: ANN_LIST_EXTREME;
	ann_datum_close(&holder);
}
