/*
 * keys.h
 *	  How the values of key columns are stored.
 *
 * A key has a fixed width and may lose information, because it only has to rule
 * rows out: whatever passes is tested again on the heap row.
 */
#ifndef ANN_KEYS_H
#define ANN_KEYS_H

#include "storage/store.h"
#include "utils/rel.h"

/* 1 to 5 are btree's. */
#define ANN_NOT_EQUAL_STRATEGY 6
#define ANN_OVERLAP_STRATEGY 7
#define ANN_CONTAINS_STRATEGY 8

typedef enum AnnKeyKind
{
	ANN_KEY_NONE,    /* the type cannot be a key column */
	ANN_KEY_ORDINAL, /* a signed integer that compares as the value does */
	ANN_KEY_ROUNDED, /* the same, but neighbouring values may share one */
	ANN_KEY_ENUM,    /* an ordinal that is good for equality only */
	ANN_KEY_UUID,    /* its 16 bytes */
	ANN_KEY_TEXT,    /* see AnnWideKey */
	ANN_KEY_LABELS   /* a Bloom filter of the array's elements */
} AnnKeyKind;

typedef struct AnnKeyType
{
	AnnKeyKind kind;
	int width;
} AnnKeyType;

/*
 * A text of up to 15 bytes is its length and then those bytes, padded with
 * zeroes.  A longer one is ANN_LONG_TEXT, its first 7 bytes and its hash.
 */
typedef union AnnWideKey
{
	uint8 bytes[16];
	uint64 words[2];
} AnnWideKey;

#define ANN_LONG_TEXT 0xFF

extern AnnKeyType ann_key_type(Oid type);
extern int64 ann_key_ordinal(Oid type, Datum value);
extern AnnWideKey ann_key_wide(AnnKeyKind kind, Datum value);

/* Key column i is the index's column i + 1, counting from 0; the null flags follow them. */
static inline int
ann_key_count(Relation index)
{
	return IndexRelationGetNumberOfKeyAttributes(index) - 1;
}

extern void ann_keys_shape(Relation index, AnnShape *shape);
extern void ann_keys_check(const AnnStore *store);
extern void ann_keys_form(Relation index, const Datum *values, const bool *isnull, char *key);

#endif /* ANN_KEYS_H */
