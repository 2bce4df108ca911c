/*
 * keytest.h
 *	  Testing a page of key columns against one condition.
 */
#ifndef ANN_KEYTEST_H
#define ANN_KEYTEST_H

#include "access/skey.h"
#include "storage/rows.h"

typedef struct AnnKeyTest AnnKeyTest;

/* The scan key is as an index AM gets it: it may be an array, a null test, or NULL. */
extern AnnKeyTest *ann_keytest_make(const AnnStore *store, ScanKey key);

/* Whether the test calls an operator, which may not happen under a buffer lock. */
extern bool ann_keytest_calls_out(const AnnKeyTest *test);

/* Starts loading what the test will read.  The page need not be pinned. */
extern void ann_keytest_prefetch(const AnnKeyTest *test, const AnnRowColumns *columns);

/* Removes the slots that cannot meet the condition. */
extern void ann_keytest_apply(const AnnKeyTest *test, const AnnRowColumns *columns,
							  AnnSlots *slots);

#endif /* ANN_KEYTEST_H */
