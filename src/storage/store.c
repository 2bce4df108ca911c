/*
 * store.c
 *	  Creating and opening an index, and its metapage.
 */
#include "postgres.h"

#include "access/xloginsert.h"
#include "common/hashfn.h"
#include "compat.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "port/pg_crc32c.h"
#include "storage/change.h"
#include "storage/rows.h"
#include "storage/store.h"

StaticAssertDecl(sizeof(AnnMeta) == 256, "the metapage's layout is part of the format");

void
ann_corrupted(Relation rel, BlockNumber block, const char *detail, ...)
{
	char text[256];
	va_list args;

	va_start(args, detail);
	vsnprintf(text, sizeof(text), detail, args);
	va_end(args);

	ereport(ERROR,
			(errcode(ERRCODE_INDEX_CORRUPTED),
			 errmsg("index \"%s\" is damaged at block %u", RelationGetRelationName(rel), block),
			 errdetail_internal("%s", text), errhint("Please REINDEX it.")));
}

static AnnMeta *
page_meta(Buffer buffer)
{
	return (AnnMeta *) ann_page_payload(BufferGetPage(buffer));
}

/* A shape that is wrong but plausible would overrun buffers that the catalog sizes. */
uint32
ann_meta_checksum(const AnnMeta *meta)
{
	pg_crc32c crc;

	INIT_CRC32C(crc);
	COMP_CRC32C(crc, meta, offsetof(AnnMeta, counters));
	FIN_CRC32C(crc);
	return crc;
}

static AnnArray
make_array(AnnFamily family, uint32 record_size)
{
	return (AnnArray){family, record_size,
					  ann_records_run_on(record_size) ? 0 : ANN_PAYLOAD_SIZE / record_size, 0};
}

/* A list is changed in one step, so it never runs on. */
static void
lay_out_links(AnnStore *store)
{
	uint32 size = ann_link_record_size(&store->meta.shape);

	for (int layer = 0; layer < ANN_MAX_LAYERS; layer++)
		store->links[layer] =
			(AnnArray){ANN_FAMILY_LINKS + layer, size, ANN_PAYLOAD_SIZE / size, 0};
}

static void
lay_out_steering(AnnStore *store)
{
	const AnnShape *shape = &store->meta.shape;
	AnnCodec *codec = &store->steering_codec;

	if (shape->steering == ANN_QUANTIZER_PQ)
	{
		ann_codec_init_pq(codec, shape->metric, store->codec.dims, shape->subvectors, shape->seed);
		store->codebooks = make_array(ANN_FAMILY_CODEBOOKS, codec->centre_size);
	}
	else
		ann_codec_init(codec, shape->metric, shape->steering, store->codec.dims, shape->seed);
	store->steering_codes = make_array(ANN_FAMILY_STEERING, codec->code_size);
}

/* On each page, the codes follow their nodes' lists. */
static void
pack_codes(AnnStore *store)
{
	AnnArray *links = &store->links[0];

	links->per_page = ANN_PAYLOAD_SIZE / (links->record_size + store->codes.record_size);
	store->codes = (AnnArray){links->family, store->codes.record_size, links->per_page,
							  links->per_page * links->record_size};
}

static bool
codec_is_valid(const AnnShape *shape)
{
	bool of_numbers = shape->metric >= ANN_METRIC_L2 && shape->metric <= ANN_METRIC_L1;

	if (shape->dims < 1 || (shape->quantizer >= ANN_QUANTIZER_BITS && shape->steering != 0))
		return false;
	if (shape->quantizer == ANN_QUANTIZER_BITS)
		return shape->input == ANN_INPUT_BIT && shape->dims <= ANN_MAX_BITS &&
			   (shape->metric == ANN_METRIC_HAMMING || shape->metric == ANN_METRIC_JACCARD);
	if (shape->quantizer == ANN_QUANTIZER_SPARSE)
		return shape->input == ANN_INPUT_SPARSEVEC && of_numbers;
	return shape->dims <= ANN_MAX_DIMS && of_numbers && shape->quantizer >= ANN_QUANTIZER_NONE &&
		   shape->quantizer <= ANN_QUANTIZER_SQ4 &&
		   (shape->steering == 0 || ann_quantizer_steers(shape->steering));
}

/* Everything that sizes a buffer or divides comes from the shape. */
static bool
shape_is_valid(const AnnShape *shape)
{
	if (shape->ncolumns > ANN_MAX_ROW_COLUMNS)
		return false;
	for (int i = 0; i < shape->ncolumns; i++)
		if (shape->column_width[i] > ANN_MAX_COLUMN_WIDTH)
			return false;

	return codec_is_valid(shape) && shape->degree >= 2 && shape->degree < shape->link_capacity &&
		   shape->link_capacity <= ANN_MAX_LINKS;
}

static AnnStore *
make_store(Relation rel, const AnnMeta *meta)
{
	AnnStore *store = palloc0(sizeof(AnnStore));
	const AnnShape *shape = &meta->shape;

	store->rel = rel;
	store->context = CurrentMemoryContext;
	store->logged = RelationNeedsWAL(rel);
	store->meta = *meta;

	/* SET TABLESPACE copies the build id, and the copy may grow and then be rolled back. */
	store->file_id = hash_bytes_extended((const unsigned char *) &ann_relation_locator(rel),
										 sizeof(ann_relation_locator(rel)), meta->build_id);
	ann_codec_init(&store->codec, shape->metric, shape->quantizer, shape->dims, shape->seed);
	store->codes = make_array(ANN_FAMILY_CODES, store->codec.code_size);
	store->centres = make_array(ANN_FAMILY_CENTRES, store->codec.dims * sizeof(float));
	lay_out_links(store);
	if (ann_store_steers(store))
		lay_out_steering(store);
	if (shape->packed)
		pack_codes(store);

	for (int i = 0; i < shape->ncolumns; i++)
		store->row_key_size += shape->column_width[i];
	store->rows_per_page = ann_rows_per_page(store->row_key_size);
	return store;
}

static void
check_counters(Relation rel, const AnnCounters *counters)
{
	if (counters->nodes > ANN_MAX_NODES || counters->centres > PG_UINT16_MAX + 1 ||
		(counters->entry != ANN_NO_NODE && counters->entry >= counters->nodes) ||
		(counters->first_free != ANN_NO_NODE && counters->first_free >= counters->nodes) ||
		counters->codebooks > ANN_PQ_EPOCHS || counters->overflow_pages > MaxBlockNumber ||
		counters->directory_height > ANN_DIRECTORY_MAX_HEIGHT ||
		(counters->directory == 0) != (counters->directory_height == 0))
		ann_corrupted(rel, ANN_META_BLOCK, "The metapage's counters contradict each other.");
}

/*
 * Write the metapage of an empty index, which is all that one needs.  Only an
 * init fork is logged here; the store returned logs nothing.
 */
AnnStore *
ann_store_create(Relation rel, ForkNumber fork, const AnnShape *shape)
{
	AnnMeta meta = {.magic = ANN_MAGIC, .version = ANN_FORMAT_VERSION, .shape = *shape};
	AnnStore *store;
	Buffer buffer;

	Assert(shape_is_valid(shape));

	if (RelationGetNumberOfBlocksInFork(rel, fork) != 0)
		elog(ERROR, "index \"%s\" already contains data", RelationGetRelationName(rel));
	if (!pg_strong_random(&meta.build_id, sizeof(meta.build_id)))
		elog(ERROR, "could not generate a random index identifier");
	meta.counters.entry = ANN_NO_NODE;
	meta.counters.first_free = ANN_NO_NODE;
	meta.checksum = ann_meta_checksum(&meta);

	buffer = ReadBufferExtended(rel, fork, P_NEW, RBM_ZERO_AND_LOCK, NULL);
	START_CRIT_SECTION();
	ann_page_init(BufferGetPage(buffer), ANN_FAMILY_META, 0);
	*page_meta(buffer) = meta;
	MarkBufferDirty(buffer);
	if (fork == INIT_FORKNUM)
		log_newpage_buffer(buffer, true);
	END_CRIT_SECTION();
	UnlockReleaseBuffer(buffer);

	store = make_store(rel, &meta);
	store->logged = false;
	return store;
}

/* The store lives in the current memory context, and needs no closing. */
AnnStore *
ann_store_open(Relation rel)
{
	Buffer buffer = ann_block_read(rel, ANN_META_BLOCK, ANN_FAMILY_META, 0, BUFFER_LOCK_SHARE);
	AnnMeta meta = *page_meta(buffer);

	UnlockReleaseBuffer(buffer);

	if (meta.magic != ANN_MAGIC)
		ann_corrupted(rel, ANN_META_BLOCK, "The metapage has the wrong magic number.");
	if (meta.version != ANN_FORMAT_VERSION)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("index \"%s\" has format version %u, but this release reads %d",
							   RelationGetRelationName(rel), meta.version, ANN_FORMAT_VERSION),
						errhint("Install the release that wrote the index, or REINDEX it.")));
	if (meta.checksum != ann_meta_checksum(&meta))
		ann_corrupted(rel, ANN_META_BLOCK, "The metapage fails its checksum.");
	if (!shape_is_valid(&meta.shape))
		ann_corrupted(rel, ANN_META_BLOCK, "The metapage describes an impossible index.");
	check_counters(rel, &meta.counters);
	return make_store(rel, &meta);
}

AnnCounters *
ann_meta_counters(Buffer buffer)
{
	return &page_meta(buffer)->counters;
}

static Buffer
lock_and_refresh(AnnStore *store, int lock)
{
	Buffer buffer = ann_block_read(store->rel, ANN_META_BLOCK, ANN_FAMILY_META, 0, lock);

	check_counters(store->rel, ann_meta_counters(buffer));
	store->meta.counters = *ann_meta_counters(buffer);
	return buffer;
}

void
ann_store_refresh(AnnStore *store)
{
	UnlockReleaseBuffer(lock_and_refresh(store, BUFFER_LOCK_SHARE));
}

/*
 * Return the metapage, exclusively locked, having refreshed the counters.  It is
 * last in the lock order, so the caller may hold any other page.
 */
Buffer
ann_meta_lock(AnnStore *store)
{
	return lock_and_refresh(store, BUFFER_LOCK_EXCLUSIVE);
}

/* Write the store's counters to the locked metapage, and release it. */
void
ann_meta_write(AnnStore *store, Buffer buffer)
{
	ann_change_one(store, buffer, ann_meta_counters(buffer), &store->meta.counters,
				   sizeof(AnnCounters));
	UnlockReleaseBuffer(buffer);
}

/* Make "entry" the entry point, unless another backend has replaced "expected". */
bool
ann_store_swap_entry(AnnStore *store, AnnNodeId expected, AnnNodeId entry)
{
	Buffer buffer = ann_meta_lock(store);

	if (store->meta.counters.entry != expected)
	{
		UnlockReleaseBuffer(buffer);
		return false;
	}
	store->meta.counters.entry = entry;
	ann_meta_write(store, buffer);
	return true;
}

/* Check a node id that was read from block "source".  It may be newer than our counters. */
void
ann_store_check_node(AnnStore *store, AnnNodeId node, BlockNumber source)
{
	if (node >= store->meta.counters.nodes)
		ann_store_refresh(store);
	if (node >= store->meta.counters.nodes)
		ann_corrupted(store->rel, source, "Node %u is named, but there are only %u nodes.", node,
					  store->meta.counters.nodes);
}
