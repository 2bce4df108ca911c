/*
 * records.h
 *	  A heap row as the build's temporary files hold it, and sets of such rows.
 */
#ifndef ANN_RECORDS_H
#define ANN_RECORDS_H

#include "graph/bulk_block.h"
#include "storage/rows.h"

/* Followed by a payload, which is a point, a code or nothing, and then by the row's key. */
typedef struct AnnRecord
{
	uint64 hash;
	AnnNodeId node; /* a list, or once known, a node counted from the first of its partition */
	ItemPointerData tid;
} AnnRecord;

typedef struct AnnRecordFormat
{
	size_t payload_size;
	size_t key_size;
	size_t size;
} AnnRecordFormat;

static inline AnnRecordFormat
ann_record_format(const AnnStore *store, size_t payload_size)
{
	return (AnnRecordFormat){payload_size, store->row_key_size,
							 MAXALIGN(sizeof(AnnRecord) + payload_size + store->row_key_size)};
}

static inline const AnnRecord *
ann_record_at(const AnnRecordFormat *format, const char *records, size_t index)
{
	return (const AnnRecord *) (records + index * format->size);
}

static inline void *
ann_record_payload(const AnnRecord *record)
{
	return (void *) (record + 1);
}

static inline AnnRow
ann_record_row(const AnnRecordFormat *format, const AnnRecord *record)
{
	return (AnnRow){record->tid, (char *) ann_record_payload(record) + format->payload_size};
}

/* Fills in all of a record but its payload, which it returns. */
extern void *ann_record_fill(const AnnRecordFormat *format, AnnRecord *record, uint64 hash,
							 AnnNodeId node, AnnRow row);

/* The point in a space where link distance is about squared L2; may be written to "scratch". */
extern const float *ann_link_point(const AnnCodec *codec, const float *point, float *scratch);

/* Adjacent records whose payloads are points. */
typedef struct AnnPointRecords
{
	const AnnCodec *codec;
	AnnRecordFormat format;
	const char *records;
} AnnPointRecords;

extern AnnPoints ann_link_points(AnnPointRecords *records);

/*
 * One record for each distinct vector that was added, as long as they fit, and
 * from then on for a uniform sample of those vectors.
 */
typedef struct AnnRecordSet
{
	AnnPointRecords held;
	uint32 count;
	uint32 capacity;
	int halvings; /* how often the sample has been thinned; 0 while it is complete */
	uint64 added;
	struct record_index_hash *index;
} AnnRecordSet;

extern void ann_record_set_init(AnnRecordSet *set, const AnnStore *store, uint32 max_records,
								size_t memory);
extern void ann_record_set_clear(AnnRecordSet *set);

/* An AnnSpillVisitor. */
extern void ann_record_set_add(void *arg, const char *records, int count);

/* The place of the record that has the same vector, or -1. */
extern int ann_record_set_find(const AnnRecordSet *set, const AnnRecord *record);

static inline const AnnRecord *
ann_record_set_at(const AnnRecordSet *set, uint32 index)
{
	return ann_record_at(&set->held.format, set->held.records, index);
}

#endif /* ANN_RECORDS_H */
