/*
 * cache.h
 *	  The nodes as graph construction sees them, through a private cache of their codes.
 */
#ifndef ANN_CACHE_H
#define ANN_CACHE_H

#include "graph/bulk_block.h"
#include "graph/bulk_edges.h"
#include "storage/store.h"

typedef struct AnnCodeCache AnnCodeCache;

/* Holds the codes of one layer's members. */
extern AnnCodeCache *ann_code_cache_create(AnnStore *store, int layer, size_t memory);

/* The most members that can be at home at a time. */
extern uint32 ann_code_cache_home_size(const AnnCodeCache *cache);

/* Keeps these positions' codes, once read, whatever else passes through the cache. */
extern void ann_code_cache_set_home(AnnCodeCache *cache, uint32 first, uint32 count);

/* By node, and rotated as the codec rotates. */
extern AnnPoints ann_code_cache_points(AnnCodeCache *cache);
extern AnnMeasurer ann_code_cache_measurer(AnnCodeCache *cache);

#endif /* ANN_CACHE_H */
