/*
 * methods.h
 *	  What the access methods' own files export.
 */
#ifndef ANN_METHODS_H
#define ANN_METHODS_H

#include "access/amapi.h"

/* hnsw.c; the other methods start from this */
extern IndexAmRoutine *ann_hnsw_routine(void);

/* ivfflat.c */
extern void ann_ivfflat_init(void);

#endif /* ANN_METHODS_H */
