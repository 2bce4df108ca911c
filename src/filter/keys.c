/*
 * keys.c
 *	  How the values of key columns are stored.  All of it is on-disk format.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "compat.h"
#include "filter/keys.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/uuid.h"

#define BITS_PER_LABEL 3

/* "type" is an operator class's input type. */
AnnKeyType
ann_key_type(Oid type)
{
	switch (type)
	{
		case BOOLOID:
			return (AnnKeyType){ANN_KEY_ORDINAL, 1};
		case INT2OID:
			return (AnnKeyType){ANN_KEY_ORDINAL, 2};
		case INT4OID:
		case DATEOID:
			return (AnnKeyType){ANN_KEY_ORDINAL, 4};
		case INT8OID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case FLOAT4OID:
		case FLOAT8OID:
			return (AnnKeyType){ANN_KEY_ORDINAL, 8};
		case NUMERICOID:
			return (AnnKeyType){ANN_KEY_ROUNDED, 8};
		case ANYENUMOID:
			return (AnnKeyType){ANN_KEY_ENUM, 4};
		case UUIDOID:
			return (AnnKeyType){ANN_KEY_UUID, 16};
		case TEXTOID:
			return (AnnKeyType){ANN_KEY_TEXT, 16};
		case INT2ARRAYOID:
			return (AnnKeyType){ANN_KEY_LABELS, 16};
		default:
			return (AnnKeyType){ANN_KEY_NONE, 0};
	}
}

/* As SQL orders floats: the zeroes are equal, and every NaN is above infinity. */
static int64
float_ordinal(double value)
{
	double magnitude = fabs(value);
	int64 bits;

	if (isnan(value))
		return PG_INT64_MAX;
	memcpy(&bits, &magnitude, sizeof(bits));
	return value < 0 ? -bits : bits;
}

/* Integers of all widths share one scale, and so do floats. */
int64
ann_key_ordinal(Oid type, Datum value)
{
	switch (type)
	{
		case BOOLOID:
			return DatumGetBool(value);
		case INT2OID:
			return DatumGetInt16(value);
		case INT4OID:
		case DATEOID:
			return DatumGetInt32(value);
		case ANYENUMOID:
			return (int32) DatumGetObjectId(value);
		case INT8OID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return DatumGetInt64(value);
		case FLOAT4OID:
			return float_ordinal(DatumGetFloat4(value));
		case FLOAT8OID:
			return float_ordinal(DatumGetFloat8(value));
		case NUMERICOID:
			return float_ordinal(
				DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value)));
		default:
			elog(ERROR, "type %u has no ordinal", type);
	}
}

static void
text_key(const text *value, AnnWideKey *key)
{
	const unsigned char *bytes = (const unsigned char *) VARDATA_ANY(value);
	size_t length = VARSIZE_ANY_EXHDR(value);

	if (length < sizeof(key->bytes))
	{
		key->bytes[0] = length;
		memcpy(key->bytes + 1, bytes, length);
	}
	else
	{
		key->bytes[0] = ANN_LONG_TEXT;
		memcpy(key->bytes + 1, bytes, sizeof(key->words[0]) - 1);
		key->words[1] = hash_bytes_extended(bytes, (int) length, 0);
	}
}

/* NULL elements match nothing, and are left out. */
static void
labels_key(ArrayType *array, AnnWideKey *key)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum label;
	bool isnull;

	while (array_iterate(iterator, &label, &isnull))
	{
		uint32 hash = hash_bytes_uint32((uint16) DatumGetInt16(label));

		for (int i = 0; i < BITS_PER_LABEL && !isnull; i++, hash /= 128)
			key->words[hash % 128 / 64] |= UINT64CONST(1) << (hash % 64);
	}
	array_free_iterator(iterator);
}

AnnWideKey
ann_key_wide(AnnKeyKind kind, Datum value)
{
	AnnWideKey key = {{0}};

	if (kind == ANN_KEY_UUID)
		memcpy(key.bytes, DatumGetUUIDP(value)->data, UUID_LEN);
	else if (kind == ANN_KEY_TEXT)
		text_key(DatumGetTextPP(value), &key);
	else
		labels_key(DatumGetArrayTypeP(value), &key);
	return key;
}

static int
null_bytes(int nkeys)
{
	return (nkeys + BITS_PER_BYTE - 1) / BITS_PER_BYTE;
}

void
ann_keys_shape(Relation index, AnnShape *shape)
{
	int nkeys = ann_key_count(index);

	StaticAssertStmt(INDEX_MAX_KEYS + INDEX_MAX_KEYS / BITS_PER_BYTE <= ANN_MAX_ROW_COLUMNS,
					 "the metapage has no room for this many key columns");

	for (int i = 0; i < nkeys; i++)
	{
		AnnKeyType type = ann_key_type(index->rd_opcintype[i + 1]);

		if (type.kind == ANN_KEY_NONE)
			ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
							errmsg("type %s cannot follow the vector in index \"%s\"",
								   format_type_be(index->rd_opcintype[i + 1]),
								   RelationGetRelationName(index)),
							errhint("An index has one vector column, and it comes first.")));
		shape->column_width[i] = type.width;
	}
	shape->ncolumns = nkeys + null_bytes(nkeys);
	memset(shape->column_width + nkeys, 1, null_bytes(nkeys));
}

/* Key tests index into pages by the catalog's idea of the columns. */
void
ann_keys_check(const AnnStore *store)
{
	const AnnShape *stored = &store->meta.shape;
	AnnShape shape;

	ann_keys_shape(store->rel, &shape);
	if (shape.ncolumns != stored->ncolumns ||
		memcmp(shape.column_width, stored->column_width, shape.ncolumns) != 0)
		ann_corrupted(store->rel, ANN_META_BLOCK, "The key columns are not those of the catalog.");
}

static void
store_ordinal(int64 ordinal, int width, char *key)
{
	union
	{
		int8 one;
		int16 two;
		int32 four;
		int64 eight;
	} narrow;

	if (width == 1)
		narrow.one = (int8) ordinal;
	else if (width == 2)
		narrow.two = (int16) ordinal;
	else if (width == 4)
		narrow.four = (int32) ordinal;
	else
		narrow.eight = ordinal;
	memcpy(key, &narrow, width);
}

/* "values" and "isnull" cover all of the index's columns, the vector too. */
void
ann_keys_form(Relation index, const Datum *values, const bool *isnull, char *key)
{
	int nkeys = ann_key_count(index);
	uint8 nulls[INDEX_MAX_KEYS / BITS_PER_BYTE] = {0};

	for (int i = 0; i < nkeys; i++)
	{
		Oid typid = index->rd_opcintype[i + 1];
		AnnKeyType type = ann_key_type(typid);

		if (isnull[i + 1])
		{
			nulls[i / BITS_PER_BYTE] |= 1 << (i % BITS_PER_BYTE);
			memset(key, 0, type.width);
		}
		else if (type.width == sizeof(AnnWideKey))
		{
			AnnWideKey wide = ann_key_wide(type.kind, values[i + 1]);

			memcpy(key, &wide, sizeof(wide));
		}
		else
			store_ordinal(ann_key_ordinal(typid, values[i + 1]), type.width, key);
		key += type.width;
	}
	memcpy(key, nulls, null_bytes(nkeys));
}
