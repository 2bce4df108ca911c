/*
 * change.h
 *	  An atomic, WAL-logged change to at most four pages.
 *
 * The caller holds the pages' exclusive locks from the first edit until after
 * the commit.  Nothing changes before the commit, and until then the bytes that
 * an edit names as its source must stay as they are.
 */
#ifndef ANN_CHANGE_H
#define ANN_CHANGE_H

#include "access/generic_xlog.h"
#include "storage/store.h"

/* A row's fixed and key columns, and the pointers that lead to it. */
#define ANN_MAX_EDITS (ANN_MAX_ROW_COLUMNS + 12)

typedef struct AnnEdit
{
	Buffer buffer;
	uint16 offset;
	uint16 size;
	const void *source;
} AnnEdit;

typedef struct AnnChange
{
	AnnStore *store;
	int npages;
	Buffer pages[MAX_GENERIC_XLOG_PAGES];
	int nedits;
	size_t size; /* of all edits */
	AnnEdit edits[ANN_MAX_EDITS];
} AnnChange;

extern void ann_change_begin(AnnChange *change, AnnStore *store);

/* "target" points into the buffer's page.  Edit pages in the order that they were locked. */
extern void ann_change_put(AnnChange *change, Buffer buffer, const void *target, const void *source,
						   size_t size);
extern void ann_change_commit(AnnChange *change);

/* A change of one edit. */
extern void ann_change_one(AnnStore *store, Buffer buffer, const void *target, const void *source,
						   size_t size);

#endif /* ANN_CHANGE_H */
