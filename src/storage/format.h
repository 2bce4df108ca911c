/*
 * format.h
 *	  What an index looks like on disk.  src/README.md explains it.
 */
#ifndef ANN_FORMAT_H
#define ANN_FORMAT_H

#include "graph/node.h"
#include "storage/bufpage.h"

#define ANN_MAGIC 0x414E4E50 /* "ANNP" */
#define ANN_FORMAT_VERSION 1
#define ANN_META_BLOCK 0

/* A family is an array of pages, numbered from 0 wherever their blocks lie. */
typedef enum AnnFamily
{
	ANN_FAMILY_ROWS = 0,
	ANN_FAMILY_OVERFLOW = 1,
	ANN_FAMILY_CODES = 2,
	ANN_FAMILY_CENTRES = 3,
	ANN_FAMILY_TIDMAP = 4,
	ANN_FAMILY_STEERING = 5,
	ANN_FAMILY_CODEBOOKS = 6,
	ANN_FAMILY_LINKS = 8, /* plus the layer */
	ANN_FAMILIES = ANN_FAMILY_LINKS + ANN_MAX_LAYERS,

	/* Pages that are reached by block number. */
	ANN_FAMILY_META = 0x100,
	ANN_FAMILY_DIRECTORY = 0x101
} AnnFamily;

/* The payload starts on a cache line, and all zeroes is an empty page of any family. */
#define ANN_PAYLOAD_OFFSET 64
#define ANN_PAYLOAD_SIZE (BLCKSZ - ANN_PAYLOAD_OFFSET)
#define ANN_PAGE_ID 0xFF9A

/* Follows the standard page header. */
typedef struct AnnPageLabel
{
	uint16 page_id;
	uint16 family;
	uint32 number; /* within the family; a directory page's height */

	/* Row and overflow pages only.  Overflow pages are numbered from 1. */
	uint32 next_overflow; /* the next page of the chain, or 0 */
	uint32 fill_overflow; /* on a row page: no earlier page of its chain has room */
} AnnPageLabel;

static inline AnnPageLabel *
ann_page_label(Page page)
{
	return (AnnPageLabel *) PageGetContents(page);
}

static inline char *
ann_page_payload(Page page)
{
	return (char *) page + ANN_PAYLOAD_OFFSET;
}

/* The type that an index is fed with. */
typedef enum AnnInputType
{
	ANN_INPUT_VECTOR = 1,
	ANN_INPUT_HALFVEC = 2,
	ANN_INPUT_BIT = 3,
	ANN_INPUT_SPARSEVEC = 4
} AnnInputType;

/* Key columns, and one byte of null flags for every eight of them. */
#define ANN_MAX_ROW_COLUMNS 36
#define ANN_MAX_COLUMN_WIDTH 16
#define ANN_MAX_ROW_KEY_SIZE (ANN_MAX_ROW_COLUMNS * ANN_MAX_COLUMN_WIDTH)

/* What CREATE INDEX decided. */
typedef struct AnnShape
{
	uint64 seed;     /* of the codec's rotation */
	uint32 dims;     /* of the column; a point has codec.dims */
	uint8 input;     /* AnnInputType */
	uint8 metric;    /* AnnMetric */
	uint8 quantizer; /* AnnQuantizer, of the fine codes */
	uint8 ncolumns;
	uint16 degree;        /* edges that pruning keeps in layer 0; half as many above */
	uint16 link_capacity; /* edges that a list has room for */
	float alpha;          /* of pruning in layer 0 */
	uint8 steering;       /* AnnQuantizer, or 0 if fine codes steer */
	bool packed;          /* fine codes are on the pages of layer 0 */
	uint16 subvectors;    /* under pq */
	uint8 column_width[ANN_MAX_ROW_COLUMNS];
} AnnShape;

/* A family's first pages, which the build laid out side by side. */
typedef struct AnnExtent
{
	BlockNumber first;
	uint32 pages;
} AnnExtent;

/* The part of the metapage that changes. */
typedef struct AnnCounters
{
	uint32 nodes; /* ids below this have their pages */
	AnnNodeId entry;
	AnnNodeId first_free;
	uint32 free_nodes;
	uint32 centres;
	uint32 codebooks;
	uint32 overflow_pages;
	BlockNumber directory; /* its root, or 0 */
	uint32 directory_height;
	uint32 vacuum_cycle;      /* advances between healing and the search for lost nodes */
	uint32 unchecked_changes; /* since that search, each of which may have lost a node */
} AnnCounters;

/* The metapage's payload.  What follows it is zero. */
typedef struct AnnMeta
{
	uint32 magic;
	uint32 version;
	uint64 build_id; /* random; tells this file's layout from any other's */
	AnnShape shape;
	AnnExtent base[ANN_FAMILIES];
	AnnCounters counters;
	uint32 checksum; /* CRC-32C of all that comes before the counters */
} AnnMeta;

/* A directory page is an array of block numbers, 0 where there is no page. */
#define ANN_DIRECTORY_FANOUT (ANN_PAYLOAD_SIZE / sizeof(BlockNumber))
#define ANN_DIRECTORY_MAX_HEIGHT 5

/* One node's edges in one layer. */
typedef struct AnnLinkRecord
{
	uint16 count;
	uint16 flags;
	AnnNodeId targets[FLEXIBLE_ARRAY_MEMBER];
} AnnLinkRecord;

static inline uint32
ann_link_record_size(const AnnShape *shape)
{
	return sizeof(AnnLinkRecord) + shape->link_capacity * sizeof(AnnNodeId);
}

#define ANN_LINKS_RETIRED 0x0001 /* VACUUM is removing the node; it takes no new edges */

typedef enum AnnNodeState
{
	ANN_NODE_UNUSED = 0,
	ANN_NODE_WRITING = 1, /* has its row, but perhaps no code or edges yet */
	ANN_NODE_LIVE = 2,    /* complete; a tombstone if it has no rows */
	ANN_NODE_RETIRED = 3, /* has no rows and accepts none */
	ANN_NODE_FREE = 4
} AnnNodeState;

/*
 * Rows whose vectors have no code belong to one of these lists, which take the
 * first slots of row page 0.  Nodes start on row page 1.
 */
#define ANN_LIST_NULL ((AnnNodeId) 0xFFFFFFF0)      /* NULL vectors */
#define ANN_LIST_UNDEFINED ((AnnNodeId) 0xFFFFFFF1) /* ANN_POINT_UNDEFINED */
#define ANN_LIST_EXTREME ((AnnNodeId) 0xFFFFFFF2)   /* ANN_POINT_EXTREME */
#define ANN_LISTS 3

static inline bool
ann_node_is_list(AnnNodeId node)
{
	return node - ANN_LIST_NULL < ANN_LISTS;
}

/* A TID map page holds node + 1, or 0, for 16 line pointers of each of its heap blocks. */
#define ANN_TIDMAP_OFFSETS 16
#define ANN_TIDMAP_BLOCKS (ANN_PAYLOAD_SIZE / (ANN_TIDMAP_OFFSETS * sizeof(uint32)))

/* So many such pages serve one range of blocks, on which a row takes at least 28 bytes. */
#define ANN_TIDMAP_TILES (((BLCKSZ - 24) / 28 + ANN_TIDMAP_OFFSETS - 1) / ANN_TIDMAP_OFFSETS)

/* Whether records of a size run on from page to page, since whole ones would waste too much. */
static inline bool
ann_records_run_on(uint32 size)
{
	return ANN_PAYLOAD_SIZE % size > ANN_PAYLOAD_SIZE / 8;
}

#endif /* ANN_FORMAT_H */
