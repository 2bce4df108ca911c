/*
 * cache.c
 *	  The nodes as graph construction sees them, through a private cache of their codes.
 *
 * The codes are in the index by now, and cluster order keeps those that a batch
 * needs on few pages.  The cache saves pinning a page for each of the hundred or
 * so times that a code is used.  It is direct-mapped by position in the layer, so
 * with enough memory every code is read once.
 */
#include "postgres.h"

#include "builder/cache.h"
#include "builder/records.h"
#include "storage/measure.h"

#define MIN_SLOTS 64

/* Of a code that is about to be read; the CPU follows on by itself. */
#define PREFETCH_BYTES 1024

struct AnnCodeCache
{
	AnnStore *store;
	int layer;
	size_t code_size;
	uint32 slots;
	bool complete;    /* every member has a slot of its own */
	AnnNodeId *nodes; /* by slot */
	char *codes;

	/* Unless the cache is complete, these positions have the first slots to themselves. */
	uint32 home_first;
	uint32 home_count;

	AnnMeasuredCodes measured;
	char *copies; /* of those among them that another could evict */
};

AnnCodeCache *
ann_code_cache_create(AnnStore *store, int layer, size_t memory)
{
	AnnCodeCache *cache = palloc0(sizeof(AnnCodeCache));
	uint32 members = ann_layer_size(store->meta.counters.nodes, layer);
	size_t size = store->codec.code_size;

	cache->store = store;
	cache->layer = layer;
	cache->code_size = size;
	cache->slots = Min(members, Max(MIN_SLOTS, memory / (size + sizeof(AnnNodeId))));
	cache->complete = cache->slots == members;
	cache->nodes = palloc(cache->slots * sizeof(AnnNodeId));
	memset(cache->nodes, 0xFF, cache->slots * sizeof(AnnNodeId));
	cache->codes = palloc(cache->slots * size);
	ann_measure_begin(&cache->measured, store, ANN_MAX_MEASURED);
	cache->copies = palloc(Min(members, ANN_MAX_MEASURED) * size);
	return cache;
}

uint32
ann_code_cache_home_size(const AnnCodeCache *cache)
{
	return cache->complete ? cache->slots : cache->slots / 2;
}

void
ann_code_cache_set_home(AnnCodeCache *cache, uint32 first, uint32 count)
{
	Assert(count <= ann_code_cache_home_size(cache));

	cache->home_first = first;
	cache->home_count = count;
}

static inline uint32
slot_of(const AnnCodeCache *cache, AnnNodeId node)
{
	uint32 position = ann_layer_position(node, cache->layer);

	if (cache->complete)
		return position;
	if (position - cache->home_first < cache->home_count)
		return position - cache->home_first;
	return cache->home_count + position % (cache->slots - cache->home_count);
}

/* The code is good until the next call. */
static inline const AnnCodeHeader *
code_in_slot(AnnCodeCache *cache, uint32 slot, AnnNodeId node)
{
	AnnCodeHeader *code = (AnnCodeHeader *) (cache->codes + slot * cache->code_size);

	if (cache->nodes[slot] != node)
	{
		ann_code_read(cache->store, node, code);
		cache->nodes[slot] = node;
	}
	return code;
}

static const float *
get_point(void *arg, uint32 node, float *scratch)
{
	AnnCodeCache *cache = arg;

	ann_code_decode_rotated(cache->store, code_in_slot(cache, slot_of(cache, node), node), scratch);
	return ann_link_point(&cache->store->codec, scratch, scratch);
}

/* GCC takes a function that only prefetches for one with no effect, and drops its calls. */
static pg_attribute_always_inline void
prefetch_slot(const AnnCodeCache *cache, uint32 slot)
{
	__builtin_prefetch(&cache->nodes[slot]);
	ann_prefetch(cache->codes + slot * cache->code_size, Min(cache->code_size, PREFETCH_BYTES));
}

static void
prefetch_point(void *arg, uint32 node)
{
	prefetch_slot(arg, slot_of(arg, node));
}

static const int8 *
get_bytes(void *arg, uint32 node, float *scale)
{
	const AnnCodeHeader *code = code_in_slot(arg, slot_of(arg, node), node);

	*scale = code->scale;
	return code->epoch == 0 ? ann_code_payload(code) : NULL;
}

/* Most sq8 codes are bytes from the first centre, unless they have to be inverted. */
AnnPoints
ann_code_cache_points(AnnCodeCache *cache)
{
	const AnnCodec *codec = &cache->store->codec;
	AnnPoints points = {codec->dims, get_point, cache, prefetch_point, NULL, get_bytes};

	if (codec->quantizer == ANN_QUANTIZER_SQ8 && codec->metric != ANN_METRIC_IP)
		points.origin = ann_centre_get_rotated(cache->store, 0);
	return points;
}

static void
load_measured(void *arg, const AnnNodeId *nodes, int count)
{
	AnnCodeCache *cache = arg;
	uint32 slots[ANN_MAX_MEASURED];

	for (int i = 0; i < count; i++)
	{
		slots[i] = slot_of(cache, nodes[i]);
		prefetch_slot(cache, slots[i]);
	}
	ann_measure_forget(&cache->measured);
	for (int i = 0; i < count; i++)
	{
		const AnnCodeHeader *code = code_in_slot(cache, slots[i], nodes[i]);

		if (!cache->complete && slots[i] >= cache->home_count)
			code = memcpy(cache->copies + i * cache->code_size, code, cache->code_size);
		cache->measured.codes[i] = code;
	}
}

static void
measure(void *arg, uint32 from, const uint32 *to, int count, float *distances)
{
	ann_measure_codes(&((AnnCodeCache *) arg)->measured, from, to, count, distances);
}

AnnMeasurer
ann_code_cache_measurer(AnnCodeCache *cache)
{
	return (AnnMeasurer){load_measured, measure, cache};
}
