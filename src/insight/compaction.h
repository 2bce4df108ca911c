/*
 * compaction.h
 *	  Finding the indexes that a rebuild would shrink.
 */
#ifndef ANN_COMPACTION_H
#define ANN_COMPACTION_H

#include "compat.h"

extern void ann_compaction_init(void);

/* The OIDs of the view's indexes.  The compactor library looks this up by name. */
extern PGDLLEXPORT List *ann_indexes_to_compact(void);

#endif /* ANN_COMPACTION_H */
