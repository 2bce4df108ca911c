/*
 * build.h
 *	  The access method's callbacks for CREATE INDEX.
 */
#ifndef ANN_BUILD_H
#define ANN_BUILD_H

#include "access/genam.h"
#include "nodes/execnodes.h"

extern IndexBuildResult *ann_build(Relation heap, Relation index, IndexInfo *info);
extern void ann_build_empty(Relation index);
extern char *ann_build_phase_name(int64 phase);

#endif /* ANN_BUILD_H */
