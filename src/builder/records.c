/*
 * records.c
 *	  A heap row as the build's temporary files hold it, and sets of such rows.
 */
#include "postgres.h"

#include <math.h>

#include "builder/records.h"
#include "quant/sparse.h"
#include "simd/simd.h"

/* Whatever the memory, a set has room for enough points to be worth clustering. */
#define MIN_CAPACITY 64

/* Memory for each record beside the record: its hash entry, and its place in a few orders. */
#define RECORD_OVERHEAD 80

/* Inversion would send the origin to infinity; this stops it short. */
#define SMALLEST_SQUARE 1e-30F

typedef struct IndexEntry
{
	const AnnRecord *record;
	char status;
} IndexEntry;

static inline bool
same_vector(const AnnRecordSet *set, const AnnRecord *a, const AnnRecord *b)
{
	return a->hash == b->hash &&
		   memcmp(ann_record_payload(a), ann_record_payload(b), set->held.format.payload_size) == 0;
}

#define SH_PREFIX record_index
#define SH_ELEMENT_TYPE IndexEntry
#define SH_KEY_TYPE const AnnRecord *
#define SH_KEY record
#define SH_HASH_KEY(table, key) ((uint32) (key)->hash)
#define SH_EQUAL(table, a, b) same_vector((table)->private_data, a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

void *
ann_record_fill(const AnnRecordFormat *format, AnnRecord *record, uint64 hash, AnnNodeId node,
				AnnRow row)
{
	char *key = (char *) ann_record_payload(record) + format->payload_size;

	/* Padding goes to a file too. */
	memset(record, 0, sizeof(AnnRecord));
	memset(key, 0, (char *) record + format->size - key);

	record->hash = hash;
	record->node = node;
	record->tid = row.tid;
	if (format->key_size > 0)
		memcpy(key, row.key, format->key_size);
	return ann_record_payload(record);
}

const float *
ann_link_point(const AnnCodec *codec, const float *point, float *scratch)
{
	int dims = codec->dims;
	float scale;

	if (codec->quantizer == ANN_QUANTIZER_SPARSE)
	{
		ann_sparse_sketch(point, scratch);
		return scratch;
	}
	if (codec->metric != ANN_METRIC_IP)
		return point;
	scale = 1 / fmaxf(ann_kernels.dot(point, point, dims), SMALLEST_SQUARE);
	for (int i = 0; i < dims; i++)
		scratch[i] = scale * point[i];
	return scratch;
}

static const float *
get_link_point(void *arg, uint32 number, float *scratch)
{
	const AnnPointRecords *records = arg;
	const AnnRecord *record = ann_record_at(&records->format, records->records, number);

	return ann_link_point(records->codec, ann_record_payload(record), scratch);
}

AnnPoints
ann_link_points(AnnPointRecords *records)
{
	return (AnnPoints){.dims = records->codec->dims, .get = get_link_point, .arg = records};
}

void
ann_record_set_init(AnnRecordSet *set, const AnnStore *store, uint32 max_records, size_t memory)
{
	AnnRecordFormat format = ann_record_format(store, store->codec.dims * sizeof(float));
	size_t fitting = memory / (format.size + RECORD_OVERHEAD);

	set->capacity = Max(MIN_CAPACITY, Min(max_records, fitting));
	set->held = (AnnPointRecords){&store->codec, format, palloc(set->capacity * format.size)};
	set->index = record_index_create(CurrentMemoryContext, MIN_CAPACITY, set);
	ann_record_set_clear(set);
}

void
ann_record_set_clear(AnnRecordSet *set)
{
	set->count = 0;
	set->halvings = 0;
	set->added = 0;
	record_index_reset(set->index);
}

/* Sampling by hash gives a vector one chance, however many rows have it. */
static bool
is_sampled(const AnnRecordSet *set, const AnnRecord *record)
{
	return set->halvings == 0 || (set->halvings < 64 && record->hash >> (64 - set->halvings) == 0);
}

static void
hold_if_new(AnnRecordSet *set, const AnnRecord *record)
{
	bool found;
	IndexEntry *entry = record_index_insert(set->index, record, &found);

	if (!found)
		entry->record =
			memmove((void *) ann_record_set_at(set, set->count++), record, set->held.format.size);
}

static void
halve(AnnRecordSet *set)
{
	uint32 count = set->count;

	set->halvings++;
	set->count = 0;
	record_index_reset(set->index);

	/* The first stays, so that no choice of hashes can leave the sample empty. */
	for (uint32 i = 0; i < count; i++)
		if (i == 0 || is_sampled(set, ann_record_set_at(set, i)))
			hold_if_new(set, ann_record_set_at(set, i));
}

void
ann_record_set_add(void *arg, const char *records, int count)
{
	AnnRecordSet *set = arg;

	set->added += count;
	for (int i = 0; i < count; i++)
	{
		const AnnRecord *record = ann_record_at(&set->held.format, records, i);

		while (set->count == set->capacity)
			halve(set);
		if (is_sampled(set, record))
			hold_if_new(set, record);
	}
}

int
ann_record_set_find(const AnnRecordSet *set, const AnnRecord *record)
{
	const IndexEntry *entry = record_index_lookup(set->index, record);

	if (entry == NULL)
		return -1;
	return (int) (((const char *) entry->record - set->held.records) / set->held.format.size);
}
