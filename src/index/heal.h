/*
 * heal.h
 *	  Taking retired nodes out of the graph.
 */
#ifndef ANN_HEAL_H
#define ANN_HEAL_H

#include "graph/nodeset.h"
#include "storage/store.h"

extern void ann_heal(AnnStore *store, const AnnNodeSet *retired);

#endif /* ANN_HEAL_H */
