/*
 * usage.c
 *	  Counting what an index's pages hold.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/rows.h"
#include "storage/usage.h"

typedef struct ChainCount
{
	AnnUsage *usage;
	uint32 slots; /* on a page */
	uint32 overflow_pages;
	uint64 overflow_rows;
} ChainCount;

static void
count_slots(void *arg, const AnnRowColumns *columns, bool overflow)
{
	ChainCount *chain = arg;
	AnnUsage *usage = chain->usage;

	chain->overflow_pages += overflow;
	for (uint32 slot = 0; slot < chain->slots; slot++)
	{
		bool has_row = ItemPointerIsValid(&columns->tids[slot]);

		usage->rows += has_row;
		if (overflow)
			chain->overflow_rows += has_row;
		else if (columns->label->number == 0 || columns->states[slot] == ANN_NODE_UNUSED)
			continue;
		else if (columns->states[slot] == ANN_NODE_FREE)
			usage->free_slots++;
		else if (has_row || columns->twins[slot] > 0)
			usage->nodes++;
		else
			usage->tombstones++;
	}
}

static void
count_page(void *arg, AnnFamily family, uint32 number, BlockNumber block)
{
	((AnnUsage *) arg)->family_pages[family]++;
}

void
ann_usage_count(AnnStore *store, AnnUsage *usage)
{
	*usage = (AnnUsage){0};
	for (uint32 page = 0, pages = ann_row_pages(store); page < pages; page++)
	{
		ChainCount chain = {.usage = usage, .slots = store->rows_per_page};

		ann_rows_visit(store, page, false, count_slots, &chain);
		usage->spare_overflow_pages +=
			chain.overflow_pages - (chain.overflow_rows + chain.slots - 1) / chain.slots;
	}

	ann_directory_visit(store, count_page, usage);
	usage->pages = RelationGetNumberOfBlocks(store->rel);
}

double
ann_usage_reclaimable(const AnnUsage *usage)
{
	double empty = (double) usage->tombstones + usage->free_slots;
	double node_pages = 0;

	/* The other families follow the heap's size, the twins or nothing. */
	for (int family = 0; family < ANN_FAMILIES; family++)
		if (family != ANN_FAMILY_TIDMAP && family != ANN_FAMILY_OVERFLOW &&
			family != ANN_FAMILY_CENTRES && family != ANN_FAMILY_CODEBOOKS)
			node_pages += usage->family_pages[family];

	return node_pages * empty / Max(empty + usage->nodes, 1) + usage->spare_overflow_pages;
}
