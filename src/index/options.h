/*
 * options.h
 *	  Index options and settings.
 */
#ifndef ANN_OPTIONS_H
#define ANN_OPTIONS_H

#include "utils/rel.h"

typedef struct AnnOptions
{
	int32 vl_len_;
	int m;
	int ef_construction;
	int quantizer; /* AnnQuantizer */
} AnnOptions;

#define ANN_DEFAULT_EF_SEARCH 40

extern int ann_ef_search;
extern int ann_forced_strategy; /* AnnStrategy */
extern bool ann_enable_custom_scan;
extern bool ann_stream_cursors;

extern void ann_options_init(void);
extern bytea *ann_parse_options(Datum reloptions, bool validate);
extern const AnnOptions *ann_index_options(Relation index);

#endif /* ANN_OPTIONS_H */
