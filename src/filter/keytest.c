/*
 * keytest.c
 *	  Testing a page of key columns against one condition.
 *
 * A condition is compiled to a form that a tight loop can test: ranges of
 * ordinals, a set of wide keys, or Bloom masks.  Where only the operator knows
 * the answer, as for text under a collation, it is called.  When in doubt, a
 * slot passes.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "compat.h"
#include "filter/keys.h"
#include "filter/keytest.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

/* Up to this many alternatives are tried in turn; more are searched. */
#define FEW_ALTERNATIVES 4

typedef enum TestForm
{
	TEST_IS_NULL,
	TEST_IS_NOT_NULL,
	TEST_RANGES,   /* the ordinal is in one of the ranges */
	TEST_ONE_OF,   /* the wide key is one of the keys */
	TEST_NOT_THIS, /* the wide key is not keys[0] */
	TEST_MASKS,    /* the wide key has all the bits of one of the keys */
	TEST_OPERATOR  /* the operator is true of one of the arguments */
} TestForm;

typedef struct Range
{
	int64 low;
	int64 high; /* inclusive */
} Range;

struct AnnKeyTest
{
	TestForm form;
	AnnKeyType type;
	uint16 slots;
	size_t column_offset; /* both from the first key column */
	size_t nulls_offset;
	uint8 null_bit;

	int count; /* of whichever the form uses */
	Range *ranges;
	AnnWideKey *keys;
	Datum *arguments;
	ScanKey scankey;
};

static int
compare_ranges(const void *a, const void *b)
{
	const Range *left = a;
	const Range *right = b;

	return (left->low > right->low) - (left->low < right->low);
}

static int
compare_wide(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(AnnWideKey));
}

/* Ranges are clipped to what the column can hold, so that loops can work in its width. */
static void
add_range(AnnKeyTest *test, int64 low, int64 high)
{
	int64 greatest = PG_INT64_MAX >> (64 - BITS_PER_BYTE * test->type.width);
	Range range = {Max(low, -greatest - 1), Min(high, greatest)};

	if (range.low <= range.high)
		test->ranges[test->count++] = range;
}

static void
add_comparison(AnnKeyTest *test, StrategyNumber strategy, int64 value)
{
	bool below = strategy <= BTLessEqualStrategyNumber || strategy == ANN_NOT_EQUAL_STRATEGY;
	bool above = strategy >= BTGreaterEqualStrategyNumber;
	bool equal = strategy >= BTLessEqualStrategyNumber && strategy <= BTGreaterEqualStrategyNumber;

	if (equal || test->type.kind == ANN_KEY_ROUNDED)
	{
		add_range(test, below ? PG_INT64_MIN : value, above ? PG_INT64_MAX : value);
		return;
	}
	if (below && value > PG_INT64_MIN)
		add_range(test, PG_INT64_MIN, value - 1);
	if (above && value < PG_INT64_MAX)
		add_range(test, value + 1, PG_INT64_MAX);
}

static void
compile_ranges(AnnKeyTest *test, Oid type, const Datum *arguments, int count)
{
	int merged = 0;

	test->form = TEST_RANGES;
	test->ranges = palloc(sizeof(Range) * 2 * count);
	for (int i = 0; i < count; i++)
		add_comparison(test, test->scankey->sk_strategy, ann_key_ordinal(type, arguments[i]));

	qsort(test->ranges, test->count, sizeof(Range), compare_ranges);
	for (int i = 0; i < test->count; i++)
	{
		if (merged > 0 && test->ranges[i].low <= test->ranges[merged - 1].high)
			test->ranges[merged - 1].high =
				Max(test->ranges[merged - 1].high, test->ranges[i].high);
		else
			test->ranges[merged++] = test->ranges[i];
	}
	test->count = merged;
}

static void
compile_keys(AnnKeyTest *test, TestForm form, const Datum *arguments, int count)
{
	test->form = form;
	test->count = count;
	test->keys = palloc(sizeof(AnnWideKey) * count);
	for (int i = 0; i < count; i++)
		test->keys[i] = ann_key_wide(test->type.kind, arguments[i]);
	qsort(test->keys, count, sizeof(AnnWideKey), compare_wide);
}

/* Return the array's elements that are not NULL. */
static Datum *
array_values(Datum datum, int *count)
{
	ArrayType *array = DatumGetArrayTypeP(datum);
	Datum *values;
	bool *isnull;
	int total;
	int16 length;
	bool by_value;
	char align;

	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &align);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, align, &values, &isnull,
					  &total);
	*count = 0;
	for (int i = 0; i < total; i++)
		if (!isnull[i])
			values[(*count)++] = values[i];
	return values;
}

/* To overlap one of the arrays is to contain one of their elements. */
static void
compile_overlap(AnnKeyTest *test, const Datum *arrays, int narrays)
{
	Datum *singles = palloc(0);
	int total = 0;

	for (int i = 0; i < narrays; i++)
	{
		int count;
		Datum *labels = array_values(arrays[i], &count);

		singles = repalloc(singles, (total + count) * sizeof(Datum));
		for (int j = 0; j < count; j++)
			singles[total++] = PointerGetDatum(
				construct_array(&labels[j], 1, INT2OID, sizeof(int16), true, TYPALIGN_SHORT));
	}
	compile_keys(test, TEST_MASKS, singles, total);
}

static void
compile(AnnKeyTest *test, Oid column_type, Datum *arguments, int count)
{
	ScanKey key = test->scankey;
	AnnKeyKind kind = test->type.kind;
	bool equal = key->sk_strategy == BTEqualStrategyNumber;
	bool unequal = key->sk_strategy == ANN_NOT_EQUAL_STRATEGY;
	bool bytewise =
		kind == ANN_KEY_UUID || (kind == ANN_KEY_TEXT && OidIsValid(key->sk_collation) &&
								 get_collation_isdeterministic(key->sk_collation));

	if (count == 0 || kind == ANN_KEY_ORDINAL || kind == ANN_KEY_ROUNDED ||
		(kind == ANN_KEY_ENUM && (equal || unequal)))
		compile_ranges(test, OidIsValid(key->sk_subtype) ? key->sk_subtype : column_type, arguments,
					   count);
	else if (key->sk_strategy == ANN_OVERLAP_STRATEGY)
		compile_overlap(test, arguments, count);
	else if (key->sk_strategy == ANN_CONTAINS_STRATEGY)
		compile_keys(test, TEST_MASKS, arguments, count);
	else if (bytewise && equal)
		compile_keys(test, TEST_ONE_OF, arguments, count);
	else if (bytewise && unequal && count == 1)
	{
		compile_keys(test, TEST_NOT_THIS, arguments, count);

		/* Different long texts can have one key. */
		if (kind == ANN_KEY_TEXT && test->keys[0].bytes[0] == ANN_LONG_TEXT)
			test->form = TEST_IS_NOT_NULL;
	}
	else
	{
		test->form = TEST_OPERATOR;
		test->arguments = arguments;
		test->count = count;
	}
}

/* The scan key must outlive the test. */
AnnKeyTest *
ann_keytest_make(const AnnStore *store, ScanKey key)
{
	AnnKeyTest *test = palloc0(sizeof(AnnKeyTest));
	Oid column_type = store->rel->rd_opcintype[key->sk_attno - 1];
	int column = key->sk_attno - 2;
	int nulls_column = ann_key_count(store->rel) + column / BITS_PER_BYTE;
	const AnnShape *shape = &store->meta.shape;

	Assert(column >= 0);

	test->scankey = key;
	test->type = ann_key_type(column_type);
	test->slots = store->rows_per_page;
	test->null_bit = 1 << (column % BITS_PER_BYTE);
	for (int i = 0; i < nulls_column; i++)
	{
		if (i == column)
			test->column_offset = test->nulls_offset;
		test->nulls_offset += (size_t) shape->column_width[i] * test->slots;
	}

	if (key->sk_flags & (SK_SEARCHNULL | SK_SEARCHNOTNULL))
		test->form = (key->sk_flags & SK_SEARCHNULL) ? TEST_IS_NULL : TEST_IS_NOT_NULL;
	else if (key->sk_flags & SK_ISNULL)
		compile(test, column_type, NULL, 0);
	else if (key->sk_flags & SK_SEARCHARRAY)
	{
		int count;
		Datum *arguments = array_values(key->sk_argument, &count);

		compile(test, column_type, arguments, count);
	}
	else
		compile(test, column_type, &key->sk_argument, 1);
	return test;
}

bool
ann_keytest_calls_out(const AnnKeyTest *test)
{
	return test->form == TEST_OPERATOR;
}

void
ann_keytest_prefetch(const AnnKeyTest *test, const AnnRowColumns *columns)
{
	ann_prefetch(columns->keys + test->nulls_offset, test->slots);
	ann_prefetch(columns->keys + test->column_offset, (size_t) test->slots * test->type.width);
}

static bool
in_ranges(const AnnKeyTest *test, const char *key)
{
	int width = test->type.width;
	int64 value = width == 1   ? *(const int8 *) key
				  : width == 2 ? *(const int16 *) key
				  : width == 4 ? *(const int32 *) key
							   : *(const int64 *) key;
	const Range *range = test->ranges;

	for (int left = test->count; left > 1; left -= left / 2)
		range += range[left / 2].low <= value ? left / 2 : 0;
	return range->low <= value && value <= range->high;
}

static void
keep_wide(const AnnWideKey *restrict column, int count, TestForm form, AnnWideKey key,
		  AnnSlots *slots)
{
	uint64 mask0 = form == TEST_MASKS ? key.words[0] : PG_UINT64_MAX;
	uint64 mask1 = form == TEST_MASKS ? key.words[1] : PG_UINT64_MAX;
	uint8 matches[ANN_MAX_ROWS_PER_PAGE];

	for (int i = 0; i < count; i++)
		matches[i] = (((column[i].words[0] & mask0) ^ key.words[0]) |
					  ((column[i].words[1] & mask1) ^ key.words[1])) == 0;
	ann_kernels.keep_range(matches, 1, count, (AnnBitRange){1, form != TEST_NOT_THIS, 0},
						   slots->words);
}

static bool
operator_holds(const AnnKeyTest *test, const char *key)
{
	union
	{
		text header;
		char bytes[VARHDRSZ + sizeof(AnnWideKey)];
	} string;
	ScanKey scankey = test->scankey;
	Datum value = PointerGetDatum(key);

	if (test->type.kind == ANN_KEY_ENUM)
	{
		value = ObjectIdGetDatum(*(const Oid *) key);

		/* The slot was never used. */
		if (!OidIsValid(DatumGetObjectId(value)))
			return false;
	}
	else if (test->type.kind == ANN_KEY_TEXT)
	{
		uint8 length = key[0];

		if (length >= sizeof(AnnWideKey))
			return true;
		SET_VARSIZE(&string, VARHDRSZ + length);
		memcpy(string.bytes + VARHDRSZ, key + 1, length);
		value = PointerGetDatum(&string);
	}

	for (int i = 0; i < test->count; i++)
		if (DatumGetBool(FunctionCall2Coll(&scankey->sk_func, scankey->sk_collation, value,
										   test->arguments[i])))
			return true;
	return false;
}

static bool
key_matches(const AnnKeyTest *test, const char *key)
{
	if (test->form == TEST_RANGES)
		return in_ranges(test, key);
	if (test->form == TEST_ONE_OF)
		return bsearch(key, test->keys, test->count, sizeof(AnnWideKey), compare_wide) != NULL;
	return operator_holds(test, key);
}

static void
keep_alternative(const AnnKeyTest *test, const char *column, int number, AnnSlots *slots)
{
	if (test->form == TEST_RANGES)
	{
		Range range = test->ranges[number];

		ann_kernels.keep_range(
			column, test->type.width, test->slots,
			(AnnBitRange){PG_UINT64_MAX, range.low, (uint64) range.high - range.low}, slots->words);
	}
	else
		keep_wide((const AnnWideKey *) column, test->slots, test->form, test->keys[number], slots);
}

static void
keep_any_alternative(const AnnKeyTest *test, const char *column, AnnSlots *slots)
{
	AnnSlots kept = {{0}};

	for (int number = 0; number < test->count; number++)
	{
		AnnSlots some = *slots;

		keep_alternative(test, column, number, &some);
		for (int i = 0; i < lengthof(kept.words); i++)
			kept.words[i] |= some.words[i];
	}
	*slots = kept;
}

static void
keep_one_by_one(const AnnKeyTest *test, const char *column, AnnSlots *slots)
{
	AnnSlots kept = {{0}};

	for (size_t i = 0; i < test->slots; i++)
		if (ann_slots_have(slots, i))
			ann_slots_add_if(&kept, i, key_matches(test, column + i * test->type.width));
	*slots = kept;
}

void
ann_keytest_apply(const AnnKeyTest *test, const AnnRowColumns *columns, AnnSlots *slots)
{
	AnnBitRange nullness = {test->null_bit, test->form == TEST_IS_NULL ? test->null_bit : 0, 0};
	const char *column = columns->keys + test->column_offset;

	ann_kernels.keep_range(columns->keys + test->nulls_offset, 1, test->slots, nullness,
						   slots->words);
	if (test->form == TEST_IS_NULL || test->form == TEST_IS_NOT_NULL)
		return;
	if (test->form == TEST_OPERATOR || (test->count > FEW_ALTERNATIVES && test->form != TEST_MASKS))
		keep_one_by_one(test, column, slots);
	else if (test->count == 1)
		keep_alternative(test, column, 0, slots);
	else
		keep_any_alternative(test, column, slots);
}
