/*
 * spill.c
 *	  Temporary files of fixed-size records, sorted into buckets.
 *
 * A file starts with a link to the last run of each bucket, and every run with a
 * link to the one before it, so memory holds nothing that grows with the file.
 * BufFile would copy everything through a buffer of one block.
 */
#include "postgres.h"

#include <fcntl.h>

#include "builder/spill.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#define MAX_RUN_BYTES ((size_t) 512 * 1024)

typedef struct RunLink
{
	uint64 offset;
	uint64 count; /* of records; 0 if there is no run */
} RunLink;

typedef struct Bucket
{
	RunLink last;
	char *buffer; /* a link and then records, or NULL */
	uint32 count;
} Bucket;

struct AnnSpill
{
	AnnTeam *team;
	MemoryContext context;
	const char *name;
	AnnSpillScope scope;
	size_t record_size;
	uint32 run_length;
	uint32 nbuckets;
	Bucket *buckets; /* NULL once finished */
	uint64 end;
	File *files; /* by member; 0 until opened */
};

void
ann_file_read(File file, uint64 offset, void *data, size_t size)
{
	for (size_t done = 0; done < size;)
	{
		ssize_t bytes = FileRead(file, (char *) data + done, (int) (size - done),
								 (off_t) (offset + done), WAIT_EVENT_BUFFILE_READ);

		if (bytes < 0)
			ereport(ERROR, (errcode_for_file_access(),
							errmsg("could not read file \"%s\": %m", FilePathName(file))));
		if (bytes == 0)
			ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
							errmsg("unexpected end of file \"%s\"", FilePathName(file))));
		done += bytes;
	}
}

void
ann_file_write(File file, uint64 offset, const void *data, size_t size)
{
	for (size_t done = 0; done < size;)
	{
		ssize_t bytes = FileWrite(file, (char *) data + done, (int) (size - done),
								  (off_t) (offset + done), WAIT_EVENT_BUFFILE_WRITE);

		if (bytes <= 0)
			ereport(ERROR, (errcode_for_file_access(),
							errmsg("could not write to file \"%s\": %m", FilePathName(file))));
		done += bytes;
	}
}

static void
truncate_file(File file, uint64 size)
{
	if (FileTruncate(file, (off_t) size, WAIT_EVENT_BUFFILE_TRUNCATE) < 0)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not truncate file \"%s\": %m", FilePathName(file))));
}

/* Open a file that another member has created. */
File
ann_file_open(AnnTeam *team, const char *name, int mode)
{
	File file = FileSetOpen(team->files, name, mode);

	if (file <= 0)
		ereport(ERROR, (errcode_for_file_access(),
						errmsg("could not open temporary file \"%s\": %m", name)));
	return file;
}

static void
file_name(const AnnSpill *spill, int member, char *name)
{
	snprintf(name, NAMEDATALEN, "%s.%d", spill->name, member);
}

static size_t
run_size(const AnnSpill *spill, uint64 count)
{
	return sizeof(RunLink) + count * spill->record_size;
}

/* Every member must give a spill of the team's the same name and dimensions. */
AnnSpill *
ann_spill_create(AnnTeam *team, const char *name, AnnSpillScope scope, size_t record_size,
				 uint32 buckets, size_t memory)
{
	AnnSpill *spill = palloc(sizeof(AnnSpill));
	size_t run_bytes = Min(memory / buckets, MAX_RUN_BYTES);
	char own_name[NAMEDATALEN];

	Assert(scope != ANN_SPILL_ONCE || buckets == 1);

	spill->team = team;
	spill->name = pstrdup(name);
	spill->scope = scope;
	spill->record_size = record_size;
	spill->run_length = Max(1, run_bytes / record_size);
	spill->nbuckets = buckets;
	spill->end = buckets * sizeof(RunLink);
	spill->files = palloc0(team->size * sizeof(File));

	/* Small blocks, so that no buffer is rounded up to a power of two. */
	spill->context =
		AllocSetContextCreate(CurrentMemoryContext, "annpg spill", ALLOCSET_SMALL_SIZES);
	spill->buckets = MemoryContextAllocZero(spill->context, buckets * sizeof(Bucket));

	file_name(spill, team->member, own_name);
	spill->files[team->member] = FileSetCreate(team->files, own_name);
	return spill;
}

static void
write_run(AnnSpill *spill, Bucket *bucket)
{
	size_t size = run_size(spill, bucket->count);

	CHECK_FOR_INTERRUPTS();
	memcpy(bucket->buffer, &bucket->last, sizeof(RunLink));
	ann_file_write(spill->files[spill->team->member], spill->end, bucket->buffer, size);
	bucket->last = (RunLink){spill->end, bucket->count};
	bucket->count = 0;
	spill->end += size;
}

void *
ann_spill_add(AnnSpill *spill, uint32 number)
{
	Bucket *bucket = &spill->buckets[number];

	Assert(number < spill->nbuckets);

	if (unlikely(bucket->buffer == NULL))
		bucket->buffer = MemoryContextAlloc(spill->context, run_size(spill, spill->run_length));
	else if (unlikely(bucket->count == spill->run_length))
		write_run(spill, bucket);
	return bucket->buffer + run_size(spill, bucket->count++);
}

void
ann_spill_flush(AnnSpill *spill, uint32 number)
{
	Bucket *bucket = &spill->buckets[number];

	if (bucket->buffer == NULL)
		return;
	write_run(spill, bucket);
	pfree(bucket->buffer);
	bucket->buffer = NULL;
}

void
ann_spill_finish(AnnSpill *spill)
{
	RunLink *links = MemoryContextAlloc(spill->context, spill->nbuckets * sizeof(RunLink));

	for (uint32 i = 0; i < spill->nbuckets; i++)
	{
		ann_spill_flush(spill, i);
		links[i] = spill->buckets[i].last;
	}
	ann_file_write(spill->files[spill->team->member], 0, links, spill->nbuckets * sizeof(RunLink));
	MemoryContextDelete(spill->context);
	spill->context = NULL;
	spill->buckets = NULL;
}

static File
member_file(AnnSpill *spill, int member)
{
	if (spill->files[member] == 0)
	{
		char name[NAMEDATALEN];

		file_name(spill, member, name);
		spill->files[member] = ann_file_open(spill->team, name, O_RDONLY);
	}
	return spill->files[member];
}

/* Every reader of a bucket of the team's sees the same records in the same order. */
void
ann_spill_read(AnnSpill *spill, uint32 bucket, AnnSpillVisitor visitor, void *arg)
{
	char *buffer = palloc(run_size(spill, spill->run_length));

	Assert(spill->buckets == NULL && bucket < spill->nbuckets);

	for (int member = 0; member < spill->team->size; member++)
	{
		RunLink link;

		if (spill->scope != ANN_SPILL_TEAM && member != spill->team->member)
			continue;
		ann_file_read(member_file(spill, member), bucket * sizeof(RunLink), &link, sizeof(link));
		while (link.count > 0)
		{
			CHECK_FOR_INTERRUPTS();
			if (link.count > spill->run_length)
				ereport(ERROR, (errcode(ERRCODE_DATA_CORRUPTED),
								errmsg("temporary file \"%s\" is damaged",
									   FilePathName(spill->files[member]))));
			ann_file_read(spill->files[member], link.offset, buffer, run_size(spill, link.count));
			if (spill->scope == ANN_SPILL_ONCE)
				truncate_file(spill->files[member], link.offset);
			visitor(arg, buffer + sizeof(RunLink), (int) link.count);
			memcpy(&link, buffer, sizeof(link));
		}
	}
	pfree(buffer);
}

void
ann_spill_drop(AnnSpill *spill)
{
	char name[NAMEDATALEN];

	for (int member = 0; member < spill->team->size; member++)
		if (spill->files[member] != 0)
			FileClose(spill->files[member]);
	file_name(spill, spill->team->member, name);
	FileSetDelete(spill->team->files, name, true);
}
