/*
 * filter.c
 *	  Which nodes may have a row that the query wants?
 *
 * A walk asks about thousands of nodes, so the answer has to be a bit probe.  A
 * row page is turned into bits as a whole when one of its nodes first comes up.
 * Rows that arrive later are too new for the scan's snapshot.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "filter/filter.h"
#include "filter/keys.h"
#include "miscadmin.h"

/* Row pages that are tested to estimate the share of nodes that pass. */
#define SAMPLE_PAGES 12

typedef struct PageTest
{
	const AnnFilter *filter;
	bool lists;
	uint8 passes[ANN_MAX_ROWS_PER_PAGE]; /* by slot of the row page */
} PageTest;

static void
test_slots(void *arg, const AnnRowColumns *columns, bool overflow)
{
	PageTest *page = arg;
	const uint8 *restrict states = columns->states;
	int slots = (int) page->filter->store->rows_per_page;
	uint8 flags[ANN_MAX_ROWS_PER_PAGE];
	ListCell *cell;

	if (overflow || page->lists)
		for (int i = 0; i < slots; i++)
			flags[i] = ItemPointerIsValid(&columns->tids[i]);
	else
		for (int i = 0; i < slots; i++)
			flags[i] = states[i] == ANN_NODE_LIVE;

	foreach(cell, page->filter->tests)
		ann_keytest_apply(lfirst(cell), columns, flags);

	if (!overflow)
		memcpy(page->passes, flags, slots);
	else
		for (int i = 0; i < slots; i++)
			if (flags[i] && columns->twins[i] < (uint32) slots)
				page->passes[columns->twins[i]] = true;
}

static void
test_page(AnnFilter *filter, uint32 number, PageTest *page)
{
	page->filter = filter;
	page->lists = number == 0;
	ann_rows_visit(filter->store, number, filter->calls_out, test_slots, page);
}

/* Make sure that "keyed" is right for the node's row page. */
static inline void
know_keys(AnnFilter *filter, AnnNodeId node)
{
	AnnStore *store = filter->store;
	AnnPlace place;
	AnnNodeId first;
	PageTest page;

	if (likely(ann_nodeset_has(&filter->tested, node / 8)))
		return;

	place = ann_row_place(store, node);
	first = node - place.offset;
	test_page(filter, place.page, &page);
	ann_nodeset_add_flags(&filter->keyed.nodes, first, page.passes, (int) store->rows_per_page);
	ann_nodeset_add_range(&filter->tested, first / 8, store->rows_per_page / 8);
}

static void
test_nodes(AnnNodeFilter *base, const AnnNodeId *nodes, int count, uint8 *passes)
{
	AnnFilter *filter = (AnnFilter *) base;
	int passed = 0;

	for (int i = 0; i < count; i++)
	{
		passes[i] = !filter->listed || ann_nodeset_has(&filter->listed->passing.nodes, nodes[i]);
		if (filter->tests_keys && passes[i])
		{
			know_keys(filter, nodes[i]);
			passes[i] = ann_nodeset_has(&filter->keyed.nodes, nodes[i]);
		}
		passed += passes[i];
	}
	filter->asked += count;
	filter->passed += passed;
}

/* The tests index into pages by the catalog's idea of the columns. */
static void
check_columns(AnnStore *store)
{
	const AnnShape *stored = &store->meta.shape;
	AnnShape shape;

	ann_keys_shape(store->rel, &shape);
	if (shape.ncolumns != stored->ncolumns ||
		memcmp(shape.column_width, stored->column_width, shape.ncolumns) != 0)
		ann_corrupted(store->rel, ANN_META_BLOCK, "The key columns are not those of the catalog.");
}

/* Keys on the vector column are left to the caller.  Allocates in the current context. */
void
ann_filter_init(AnnFilter *filter, AnnStore *store, ScanKey keys, int nkeys)
{
	const AnnCounters *counters = &store->meta.counters;

	*filter = (AnnFilter){.nodes = {test_nodes}, .store = store};
	if (nkeys > 0)
		check_columns(store);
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
	if (filter->tests_keys)
	{
		ann_nodeset_init(&filter->tested, counters->nodes / 8);
		ann_nodeset_init(&filter->keyed.nodes, counters->nodes);
	}
}

static void
sink_nodes(AnnTidSink *sink, const AnnNodeId *nodes, int count)
{
	for (int i = 0; i < count; i++)
	{
		if (ann_node_is_list(nodes[i]))
			sink->passing.lists[nodes[i] - ANN_LIST_NULL] = true;
		else if (nodes[i] != ANN_NO_NODE)
			sink->nnodes += ann_nodeset_add(&sink->passing.nodes, nodes[i]);
	}
}

void
ann_sink_flush(AnnTidSink *sink)
{
	AnnNodeId nodes[ANN_TID_BATCH];

	ann_tidmap_find(sink->store, sink->tids, sink->ntids, nodes);
	sink_nodes(sink, nodes, sink->ntids);
	sink->ntids = 0;
}

void
ann_sink_add_block(AnnTidSink *sink, BlockNumber block)
{
	AnnNodeId nodes[MaxHeapTuplesPerPage];

	CHECK_FOR_INTERRUPTS();
	sink_nodes(sink, nodes, ann_tidmap_find_block(sink->store, &sink->tiles, block, nodes));
}

/* From now on pass only nodes that the source lists.  It replaces any earlier source. */
void
ann_filter_list(AnnFilter *filter, AnnTidSource *source)
{
	AnnTidSink *sink = palloc0(sizeof(AnnTidSink));

	sink->store = filter->store;
	ann_nodeset_init(&sink->passing.nodes, filter->store->meta.counters.nodes);
	source->list(source->arg, sink);
	ann_sink_flush(sink);
	filter->listed = sink;
}

bool
ann_filter_passes_list(AnnFilter *filter, AnnNodeId list)
{
	PageTest page = {0};

	if (filter->listed && !filter->listed->passing.lists[list - ANN_LIST_NULL])
		return false;
	if (filter->tests == NIL)
		return true;
	test_page(filter, 0, &page);
	return page.passes[list - ANN_LIST_NULL];
}

/*
 * List passing nodes from *cursor on and below "end", in order, and move the
 * cursor.  Returns their number, which may be 0 before the end.
 */
int
ann_filter_next(AnnFilter *filter, AnnNodeId *cursor, AnnNodeId end, AnnNodeId *nodes, int room)
{
	AnnStore *store = filter->store;
	int count = 0;

	/* A few listed nodes are cheaper to score than their keys are to test. */
	if (filter->listed)
	{
		bool use_keys = filter->tests_keys && filter->listed->nnodes > 8 * ann_row_pages(store);
		int listed = ann_nodeset_list(&filter->listed->passing.nodes, cursor, end, nodes, room);

		for (int i = 0; i < listed; i++)
		{
			uint8 passes = true;

			if (use_keys)
				test_nodes(&filter->nodes, &nodes[i], 1, &passes);
			nodes[count] = nodes[i];
			count += passes;
		}
	}
	else if (filter->tests_keys)
	{
		while (count < room && *cursor < end)
		{
			AnnNodeId stop = *cursor - *cursor % store->rows_per_page + store->rows_per_page;

			know_keys(filter, *cursor);
			count += ann_nodeset_list(&filter->keyed.nodes, cursor, Min(stop, end), nodes + count,
									  room - count);
		}
	}
	else
		while (count < room && *cursor < end)
			nodes[count++] = (*cursor)++;
	return count;
}

/* Estimate the share of all nodes that the key columns pass, from pages spread over the index. */
double
ann_filter_sample_keys(AnnFilter *filter)
{
	AnnStore *store = filter->store;
	uint32 pages = ann_row_pages(store) - 1;
	uint32 samples = Min(pages, SAMPLE_PAGES);
	double tested = 1;
	double passed = 0.5;

	for (uint32 i = 0; i < samples; i++)
	{
		AnnNodeId nodes[ANN_MAX_ROWS_PER_PAGE];
		AnnNodeId node = ann_row_owner(store, 1 + (uint64) pages * (2 * i + 1) / 2 / samples, 0);
		AnnNodeId end = Min(node + store->rows_per_page, store->meta.counters.nodes);

		know_keys(filter, node);
		tested += end - node;
		passed += ann_nodeset_list(&filter->keyed.nodes, &node, end, nodes, lengthof(nodes));
	}
	return passed / tested;
}
