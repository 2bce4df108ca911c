/*
 * verify.h
 *	  The parts of annpg_verify().  Each raises index_corrupted at the first damage it finds.
 */
#ifndef ANN_VERIFY_H
#define ANN_VERIFY_H

#include "storage/rows.h"
#include "utils/snapshot.h"
#include "utils/tuplesort.h"

typedef struct AnnVerifier
{
	Relation heap;
	AnnStore *store;
	Snapshot snapshot; /* taken before any page is read */

	/*
	 * No writer is at work, so that pages can be held against one another.  On a
	 * standby they cannot, except for what concerns the rows that the snapshot sees.
	 */
	bool quiet;

	AnnNodeSet live;
	AnnNodeSet free;
	Tuplesortstate *rows; /* those of the index and those of the heap, by TID */
} AnnVerifier;

/* pages.c */
extern void ann_verify_pages(AnnVerifier *verifier);

/* nodes.c */
extern void ann_verify_nodes(AnnVerifier *verifier);
extern void ann_verify_edges(AnnVerifier *verifier);

/* codes.c */
extern void ann_verify_codes(AnnVerifier *verifier);
extern bool ann_verify_code_fits(AnnStore *store, const AnnCodeHeader *code, const float *point);

/* table.c */
extern void ann_verify_begin_rows(AnnVerifier *verifier);
extern void ann_verify_add_row(AnnVerifier *verifier, const AnnRowColumns *columns, uint32 slot,
							   BlockNumber block, AnnNodeId node, uint64 hash);
extern void ann_verify_table(AnnVerifier *verifier);

#endif /* ANN_VERIFY_H */
