/*
 * options.h
 *	  Index options and settings.
 */
#ifndef ANN_OPTIONS_H
#define ANN_OPTIONS_H

#include "quant/codec.h"
#include "utils/rel.h"

#define ANN_NO_EFFECT "Accepted for compatibility, and has no effect."

/* What an index's options ask of the engine, whichever method's they are. */
typedef struct AnnOptions
{
	int degree;
	int ef_construction;
	float alpha;
	AnnQuantizer quantizer;
	int subvectors; /* 0 leaves it to the codec */
} AnnOptions;

/* options.c */
extern void ann_options_init(void);
extern bytea *ann_parse_hnsw_options(Datum reloptions, bool validate);
extern bytea *ann_parse_diskann_options(Datum reloptions, bool validate);
extern bool ann_index_is_diskann(Relation index);
extern AnnOptions ann_index_options(Relation index);
extern const char *ann_quantizer_name(AnnQuantizer quantizer);

/* settings.c */
extern int ann_forced_strategy; /* AnnStrategy */
extern bool ann_enable_custom_scan;
extern bool ann_stream_cursors;

extern void ann_settings_init(void);
extern const char *ann_index_beam_setting(Relation index);
extern float ann_index_effort(Relation index);

#endif /* ANN_OPTIONS_H */
