/*
 * readahead.h
 *	  Fetching the rows of the next candidates together.
 */
#ifndef ANN_READAHEAD_H
#define ANN_READAHEAD_H

#include "index/candidates.h"
#include "index/heaprow.h"

extern int ann_read_ahead(AnnHeapReader *reader, AnnCandidates *candidates, double rows,
						  double row_share);

#endif /* ANN_READAHEAD_H */
