/*
 * heap.h
 *	  A min-heap of (distance, number) pairs, each packed into one integer.
 *
 * The walk pushes and pops hundreds of these a query, where binaryheap's
 * comparator calls and fixed capacity would show.
 */
#ifndef ANN_HEAP_H
#define ANN_HEAP_H

/* Compares as the distance does, and then as the number. */
typedef uint64 AnnRanked;

static inline AnnRanked
ann_ranked(float distance, uint32 number)
{
	uint32 bits;

	memcpy(&bits, &distance, sizeof(bits));
	bits ^= (bits >> 31) ? 0xFFFFFFFF : 0x80000000;
	return ((uint64) bits << 32) | number;
}

static inline float
ann_ranked_distance(AnnRanked ranked)
{
	uint32 bits = ranked >> 32;
	float distance;

	bits ^= (bits >> 31) ? 0x80000000 : 0xFFFFFFFF;
	memcpy(&distance, &bits, sizeof(bits));
	return distance;
}

static inline uint32
ann_ranked_number(AnnRanked ranked)
{
	return (uint32) ranked;
}

typedef struct AnnHeap
{
	AnnRanked *items; /* items[0] is the least */
	uint32 count;
	uint32 capacity;
} AnnHeap;

static inline void
ann_heap_init(AnnHeap *heap)
{
	heap->count = 0;
	heap->capacity = 256;
	heap->items = palloc(heap->capacity * sizeof(AnnRanked));
}

static inline void
ann_heap_push(AnnHeap *heap, AnnRanked item)
{
	uint32 hole = heap->count++;

	if (unlikely(hole == heap->capacity))
	{
		heap->capacity *= 2;
		heap->items = repalloc_huge(heap->items, heap->capacity * sizeof(AnnRanked));
	}
	for (; hole > 0 && item < heap->items[(hole - 1) / 2]; hole = (hole - 1) / 2)
		heap->items[hole] = heap->items[(hole - 1) / 2];
	heap->items[hole] = item;
}

static inline void
ann_heap_replace_least(AnnHeap *heap, AnnRanked item)
{
	AnnRanked *items = heap->items;
	size_t hole = 0;
	size_t child;

	while ((child = 2 * hole + 1) < heap->count)
	{
		if (child + 1 < heap->count)
			child += items[child + 1] < items[child];
		if (item <= items[child])
			break;
		items[hole] = items[child];
		hole = child;
	}
	items[hole] = item;
}

static inline AnnRanked
ann_heap_pop(AnnHeap *heap)
{
	AnnRanked least = heap->items[0];

	heap->count--;
	ann_heap_replace_least(heap, heap->items[heap->count]);
	return least;
}

/* Copy up to "room" of the least items, in order, and return their number. */
static inline int
ann_heap_peek(AnnHeap *heap, AnnRanked *items, int room)
{
	int count = (int) Min((uint32) room, heap->count);

	for (int i = 0; i < count; i++)
		items[i] = ann_heap_pop(heap);
	for (int i = 0; i < count; i++)
		ann_heap_push(heap, items[i]);
	return count;
}

/*
 * Use the heap to keep the "size" least items offered.  They are stored
 * complemented, so that the greatest of them is on top.
 */
static inline void
ann_heap_keep_least(AnnHeap *heap, uint32 size, AnnRanked item)
{
	if (heap->count < size)
		ann_heap_push(heap, ~item);
	else if (~item > heap->items[0])
		ann_heap_replace_least(heap, ~item);
}

static inline AnnRanked
ann_heap_greatest_kept(const AnnHeap *heap)
{
	return ~heap->items[0];
}

#endif /* ANN_HEAP_H */
