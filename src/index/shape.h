/*
 * shape.h
 *	  From an index's definition to the shape that its metapage records.
 */
#ifndef ANN_SHAPE_H
#define ANN_SHAPE_H

#include "storage/store.h"

/* Raises an error if the definition cannot work. */
extern void ann_index_shape(Relation index, AnnShape *shape);

#endif /* ANN_SHAPE_H */
