/*
 * spill.h
 *	  Temporary files of fixed-size records, sorted into buckets.
 *
 * Each member of the team writes a file of its own.  Once all have finished, and
 * have met at a barrier, anyone can read a bucket from all of the files.
 */
#ifndef ANN_SPILL_H
#define ANN_SPILL_H

#include "builder/team.h"

typedef struct AnnSpill AnnSpill;

/* Shown a bucket's records a run at a time.  A run was added in this order, by one member. */
typedef void (*AnnSpillVisitor)(void *arg, const char *records, int count);

typedef enum AnnSpillScope
{
	ANN_SPILL_OWN,  /* read only by the member that wrote it */
	ANN_SPILL_ONCE, /* likewise, and of one bucket, whose space is freed as it is read */
	ANN_SPILL_TEAM
} AnnSpillScope;

/* The buckets' buffers take about "memory" bytes in all, until ann_spill_finish(). */
extern AnnSpill *ann_spill_create(AnnTeam *team, const char *name, AnnSpillScope scope,
								  size_t record_size, uint32 buckets, size_t memory);

/* Returns room for one record, valid until the next call. */
extern void *ann_spill_add(AnnSpill *spill, uint32 number);

/* Writes a bucket's buffer out, and frees it. */
extern void ann_spill_flush(AnnSpill *spill, uint32 number);
extern void ann_spill_finish(AnnSpill *spill);
extern void ann_spill_read(AnnSpill *spill, uint32 bucket, AnnSpillVisitor visitor, void *arg);

/* Deletes this member's file, which nobody may be going to read. */
extern void ann_spill_drop(AnnSpill *spill);

/* Reading and writing that raise an error unless they transfer every byte. */
extern void ann_file_read(File file, uint64 offset, void *data, size_t size);
extern void ann_file_write(File file, uint64 offset, const void *data, size_t size);
extern File ann_file_open(AnnTeam *team, const char *name, int mode);

#endif /* ANN_SPILL_H */
