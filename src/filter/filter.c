/*
 * filter.c
 *	  Which nodes may have a row that the query wants?
 *
 * A walk asks about thousands of nodes, so the answer has to be a bit probe.  A
 * row page is turned into bits as a whole when one of its nodes first comes up.
 * Rows that arrive later are too new for the scan's snapshot.
 */
#include "postgres.h"

#include "filter/filter.h"
#include "filter/keys.h"
#include "port/pg_bitutils.h"

/* Row pages that are tested to estimate the share of nodes that pass. */
#define SAMPLE_PAGES 12

/* Row pages that are on their way from memory while one is tested. */
#define PAGES_AHEAD 2

typedef struct PageTest
{
	const AnnFilter *filter;
	bool lists;
	AnnSlots passing; /* of the row page */
} PageTest;

static void
apply_tests(const AnnFilter *filter, const AnnRowColumns *columns, AnnSlots *slots)
{
	ListCell *cell;

	foreach(cell, filter->tests)
		ann_keytest_apply(lfirst(cell), columns, slots);
}

static void
test_slots(void *arg, const AnnRowColumns *columns, bool overflow)
{
	PageTest *page = arg;
	const AnnStore *store = page->filter->store;
	AnnSlots rows;

	if (!overflow && !page->lists)
	{
		if (page->filter->tests_states)
			ann_slots_in_state(store, columns, ANN_NODE_LIVE, &page->passing);
		else
			ann_slots_fill(store, &page->passing);
		apply_tests(page->filter, columns, &page->passing);
		return;
	}

	memset(&rows, 0, sizeof(rows));
	for (uint32 i = 0; i < store->rows_per_page; i++)
		ann_slots_add_if(&rows, i, ItemPointerIsValid(&columns->tids[i]));
	apply_tests(page->filter, columns, &rows);
	for (uint32 i = 0; i < store->rows_per_page; i++)
	{
		uint32 owner = overflow ? columns->twins[i] : i;

		if (ann_slots_have(&rows, i) && owner < store->rows_per_page)
			ann_slots_add_if(&page->passing, owner, true);
	}
}

static void
test_page(AnnFilter *filter, uint32 number, PageTest *page)
{
	*page = (PageTest){.filter = filter, .lists = number == 0};
	ann_rows_visit(filter->store, number, filter->calls_out, test_slots, page);
}

/* Make "keyed" right for a row page. */
static void
learn_page(AnnFilter *filter, uint32 number)
{
	AnnStore *store = filter->store;
	uint32 passed = 0;
	PageTest page;

	test_page(filter, number, &page);
	for (uint32 i = 0; i < store->rows_per_page; i += 64)
		passed += pg_popcount64(page.passing.words[i / 64]);
	filter->nkeyed += passed;
	if (passed > 0)
		ann_nodeset_add_bits(&filter->keyed, ann_row_owner(store, number, 0), page.passing.words,
							 (int) store->rows_per_page);
}

/* Start loading both ends of a row page, and set where it probably is.  False if unknown. */
static bool
guess_page(AnnStore *store, uint32 number, AnnRowColumns *columns)
{
	const char *payload = ann_page_guess(store, ANN_FAMILY_ROWS, number);

	if (payload == NULL)
		return false;
	*columns = ann_row_columns(store, (Page) (payload - ANN_PAYLOAD_OFFSET));
	__builtin_prefetch(columns->label);
	__builtin_prefetch(columns->keys + (size_t) store->row_key_size * store->rows_per_page - 1);
	return true;
}

static void
prefetch_columns(const AnnFilter *filter, const AnnRowColumns *columns)
{
	ListCell *cell;

	if (filter->tests_states)
		ann_prefetch((const char *) columns->states, filter->store->rows_per_page);
	foreach(cell, filter->tests)
		ann_keytest_prefetch(lfirst(cell), columns);
}

/* All the pages' addresses are translated at once; then each is loaded while others are tested. */
static void
learn_pages(AnnFilter *filter, const uint32 *pages, int count)
{
	AnnRowColumns guesses[ANN_MAX_FETCH];
	int nguesses = 0;

	for (int i = 0; i < count; i++)
		nguesses += guess_page(filter->store, pages[i], &guesses[nguesses]);
	if (count > 1 && !ann_page_seems_cached(filter->store, ANN_FAMILY_ROWS, pages[0]))
		ann_pages_fetch(filter->store, ANN_FAMILY_ROWS, pages, count);

	for (int i = 0, prefetched = 0; i < count; i++)
	{
		for (; prefetched < Min(nguesses, i + 1 + PAGES_AHEAD); prefetched++)
			prefetch_columns(filter, &guesses[prefetched]);
		learn_page(filter, pages[i]);
	}
}

/* Make "keyed" right for the nodes' row pages. */
static void
learn_keys(AnnFilter *filter, const AnnNodeId *nodes, int count)
{
	AnnStore *store = filter->store;

	for (int i = 0; i < count;)
	{
		uint32 pages[ANN_MAX_FETCH];
		int npages = 0;

		for (; i < count && npages < ANN_MAX_FETCH; i++)
			if (unlikely(!ann_nodeset_has(&filter->tested, nodes[i] / 8)))
			{
				AnnPlace place = ann_row_place(store, nodes[i]);

				ann_nodeset_add_range(&filter->tested, (nodes[i] - place.offset) / 8,
									  store->rows_per_page / 8);
				pages[npages++] = place.page;
			}
		learn_pages(filter, pages, npages);
	}
}

/* The same for up to ANN_MAX_FETCH row pages, "step" apart.  Returns the node after the last. */
static AnnNodeId
learn_stride(AnnFilter *filter, AnnNodeId first, AnnNodeId end, uint32 step)
{
	uint32 slots = filter->store->rows_per_page;
	AnnNodeId nodes[ANN_MAX_FETCH] = {0};
	int count = 0;

	for (uint64 node = first - first % slots; node < end && count < ANN_MAX_FETCH;
		 node += (uint64) step * slots)
		nodes[count++] = (AnnNodeId) node;
	learn_keys(filter, nodes, count);
	return count > 0 ? Min(end, nodes[count - 1] + slots) : end;
}

static void
test_nodes(AnnNodeFilter *base, const AnnNodeId *nodes, int count, uint8 *restrict passes)
{
	AnnFilter *filter = (AnnFilter *) base;
	const AnnNodeSet *set = filter->listed ? &filter->listed->nodes : &filter->keyed;

	if (filter->listed == NULL)
		learn_keys(filter, nodes, count);
	for (int i = 0; i < count; i++)
		passes[i] = ann_nodeset_has(set, nodes[i]);

	if (filter->listed && filter->tests_keys)
		for (int i = 0; i < count; i++)
			if (passes[i])
			{
				learn_keys(filter, &nodes[i], 1);
				passes[i] = ann_nodeset_has(&filter->keyed, nodes[i]);
			}
}

/* Keys on the vector column are left to the caller.  Allocates in the current context. */
void
ann_filter_init(AnnFilter *filter, AnnStore *store, ScanKey keys, int nkeys)
{
	const AnnCounters *counters = &store->meta.counters;

	*filter = (AnnFilter){.nodes = {.test = test_nodes}, .store = store};
	if (nkeys > 0)
		ann_keys_check(store);
	for (int i = 0; i < nkeys; i++)
	{
		AnnKeyTest *test;

		if (keys[i].sk_attno == 1)
			continue;
		test = ann_keytest_make(store, &keys[i]);
		filter->tests = lappend(filter->tests, test);
		filter->calls_out |= ann_keytest_calls_out(test);
	}

	/* With no condition at all, the test still rules out free nodes. */
	filter->tests_keys = filter->tests != NIL || counters->free_nodes > counters->nodes / 2;
	filter->tests_states = counters->free_nodes > 0;
	filter->nodes.is_slow = filter->tests_keys;
	if (filter->tests_keys)
	{
		ann_nodeset_init(&filter->tested, counters->nodes / 8);
		ann_nodeset_init(&filter->keyed, counters->nodes);
	}
}

/* From now on pass only nodes that the source lists.  It replaces any earlier source. */
void
ann_filter_list(AnnFilter *filter, AnnTidSource *source)
{
	AnnTidSink *sink = ann_sink_create(filter->store);

	source->list(source->arg, sink);
	ann_sink_flush(sink);
	filter->listed = sink;
	filter->nodes.is_slow = false;

	/* A few listed nodes are cheaper to score than their keys are to test. */
	if (sink->nnodes <= ANN_NODES_PER_KEY_PAGE * ann_row_pages(filter->store))
		filter->tests_keys = false;
}

bool
ann_filter_passes_list(AnnFilter *filter, AnnNodeId list)
{
	PageTest page;

	if (filter->listed && !filter->listed->lists[list - ANN_LIST_NULL])
		return false;
	if (filter->tests == NIL)
		return true;
	test_page(filter, 0, &page);
	return ann_slots_have(&page.passing, list - ANN_LIST_NULL);
}

/*
 * List passing nodes from *cursor on and below "end", in order, and move the
 * cursor.  Returns their number, which may be 0 before the end.
 */
int
ann_filter_next(AnnFilter *filter, AnnNodeId *cursor, AnnNodeId end, AnnNodeId *nodes, int room)
{
	int count = 0;
	int kept = 0;

	if (filter->listed == NULL && filter->tests_keys)
	{
		if (*cursor >= filter->known_end)
			filter->known_end = learn_stride(filter, *cursor, end, 1);
		return ann_nodeset_list(&filter->keyed, cursor, Min(filter->known_end, end), nodes, room);
	}
	if (filter->listed == NULL)
	{
		while (count < room && *cursor < end)
			nodes[count++] = (*cursor)++;
		return count;
	}

	count = ann_nodeset_list(&filter->listed->nodes, cursor, end, nodes, room);
	if (!filter->tests_keys)
		return count;
	learn_keys(filter, nodes, count);
	for (int i = 0; i < count; i++)
	{
		nodes[kept] = nodes[i];
		kept += ann_nodeset_has(&filter->keyed, nodes[i]);
	}
	return kept;
}

/* Test every row page, and return how many nodes the key columns pass. */
uint32
ann_filter_count_keys(AnnFilter *filter)
{
	AnnNodeId end = filter->store->meta.counters.nodes;

	while (filter->known_end < end)
		filter->known_end = learn_stride(filter, filter->known_end, end, 1);
	filter->nodes.is_slow = false;
	return filter->nkeyed;
}

/* Estimate the share of all nodes that the key columns pass, from pages spread over the index. */
double
ann_filter_sample_keys(AnnFilter *filter)
{
	AnnStore *store = filter->store;
	AnnNodeId end = store->meta.counters.nodes;
	uint32 step = ann_row_pages(store) / SAMPLE_PAGES + 1;
	uint32 first_page = step / 2;
	uint32 pages = (ann_row_pages(store) - 1 - first_page + step - 1) / step;

	Assert(filter->nkeyed == 0);

	learn_stride(filter, first_page * store->rows_per_page, end, step);
	return Min((filter->nkeyed + 0.5) / (Min(pages * store->rows_per_page, end) + 0.5), 1);
}
