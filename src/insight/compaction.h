/*
 * compaction.h
 *	  Finding the indexes that a rebuild would shrink.
 */
#ifndef ANN_COMPACTION_H
#define ANN_COMPACTION_H

#include "compat.h"

extern void ann_compaction_init(void);

/* Whether the view lists the index.  The compactor library looks this up by name. */
extern PGDLLEXPORT bool ann_index_is_due(Oid index);

#endif /* ANN_COMPACTION_H */
