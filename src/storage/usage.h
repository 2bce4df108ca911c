/*
 * usage.h
 *	  Counting what an index's pages hold.
 */
#ifndef ANN_USAGE_H
#define ANN_USAGE_H

#include "storage/store.h"

typedef struct AnnUsage
{
	uint64 rows;       /* dead ones too, until VACUUM removes them */
	uint32 nodes;      /* that have rows */
	uint32 tombstones; /* nodes that have none, but are still in the graph */
	uint32 free_slots;

	BlockNumber pages;
	uint32 family_pages[ANN_FAMILIES];
	uint32 spare_overflow_pages; /* that packing each chain would release */
} AnnUsage;

/* Reads the row pages and the directory, one at a time: writers may blur the counts. */
extern void ann_usage_count(AnnStore *store, AnnUsage *usage);

/* How many pages a rebuild would save.  Zero for an index that was just built. */
extern double ann_usage_reclaimable(const AnnUsage *usage);

#endif /* ANN_USAGE_H */
