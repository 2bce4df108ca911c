/*
 * encode.h
 *	  Encoding an inserted point against a centre that suits it.
 */
#ifndef ANN_ENCODE_H
#define ANN_ENCODE_H

#include "storage/store.h"

extern AnnCodeHeader *ann_encode_point(AnnStore *store, const float *point,
									   const AnnNodeId *nearest, int count);

#endif /* ANN_ENCODE_H */
