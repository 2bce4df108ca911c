/*
 * nodes.c
 *	  Checking the nodes' states, rows and edges.
 *
 * Whatever an insert or a VACUUM can leave by stopping halfway is legal.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/links.h"
#include "verify/verify.h"

/* A row page, while its chain is being read. */
typedef struct Chain
{
	AnnVerifier *verifier;
	uint32 page;
	BlockNumber block;
	PGAlignedBlock head;
	uint32 twins[ANN_MAX_ROWS_PER_PAGE]; /* met so far, by owner */
	bool met_fill_page;
	AnnNodeSet *chained; /* the overflow pages of all chains so far */
} Chain;

static BlockNumber
row_block(AnnStore *store, AnnNodeId node)
{
	return ann_directory_find(store, ANN_FAMILY_ROWS, ann_row_place(store, node).page);
}

static void
check_slot(const Chain *chain, const AnnRowColumns *columns, uint32 slot)
{
	AnnVerifier *verifier = chain->verifier;
	AnnStore *store = verifier->store;
	AnnNodeId node = ann_row_owner(store, chain->page, slot);
	uint8 state = columns->states[slot];
	bool has_rows = ItemPointerIsValid(&columns->tids[slot]) || columns->twins[slot] > 0;

	if (chain->page == 0)
	{
		if (state != ANN_NODE_UNUSED || (has_rows && slot >= ANN_LISTS))
			ann_corrupted(store->rel, chain->block, "Slot %u of the lists' page is misused.", slot);
		return;
	}

	if (state > ANN_NODE_FREE)
		ann_corrupted(store->rel, chain->block, "Node %u has unknown state %u.", node, state);
	if (state != ANN_NODE_UNUSED)
		ann_store_check_node(store, node, chain->block);
	else if (verifier->quiet && node < store->meta.counters.nodes)
		ann_corrupted(store->rel, chain->block, "Node %u is counted, but unused.", node);
	if (state != ANN_NODE_LIVE && (state == ANN_NODE_WRITING ? columns->twins[slot] > 0 : has_rows))
		ann_corrupted(store->rel, chain->block, "Node %u has rows, but is not live.", node);

	if (state == ANN_NODE_LIVE)
		ann_nodeset_add(&verifier->live, node);
	else if (state == ANN_NODE_FREE)
		ann_nodeset_add(&verifier->free, node);
}

static void
check_overflow_page(Chain *chain, uint32 number, BlockNumber block)
{
	AnnStore *store = chain->verifier->store;

	if (chain->verifier->quiet && number > store->meta.counters.overflow_pages)
		ann_corrupted(store->rel, block, "Overflow page %u is in use, but not counted.", number);
	if (!ann_nodeset_add(chain->chained, number))
		ann_corrupted(store->rel, block, "Overflow page %u is in two chains.", number);
	chain->met_fill_page |= number == ann_page_label(chain->head.data)->fill_overflow;
}

static void
check_page(void *arg, const AnnRowColumns *columns, bool overflow)
{
	Chain *chain = arg;
	AnnStore *store = chain->verifier->store;
	BlockNumber block = ann_directory_find(store, columns->label->family, columns->label->number);
	AnnRowColumns head = ann_row_columns(store, chain->head.data);

	if (overflow)
		check_overflow_page(chain, columns->label->number, block);
	else
	{
		*head.label = *columns->label;
		memcpy(head.hashes, columns->hashes, ANN_PAYLOAD_SIZE);
		chain->block = block;
	}

	for (uint32 slot = 0; slot < store->rows_per_page; slot++)
	{
		uint32 owner = overflow ? columns->twins[slot] : slot;

		if (!overflow)
			check_slot(chain, columns, slot);
		if (!ItemPointerIsValid(&columns->tids[slot]))
			continue;
		if (owner >= store->rows_per_page)
			ann_corrupted(store->rel, block, "The row in slot %u belongs to no node.", slot);
		chain->twins[owner] += overflow;
		ann_verify_add_row(chain->verifier, columns, slot, block,
						   ann_row_owner(store, chain->page, owner), head.hashes[owner]);
	}
}

static void
check_chain(AnnVerifier *verifier, uint32 page, AnnNodeSet *chained)
{
	AnnStore *store = verifier->store;
	Chain chain = {.verifier = verifier, .page = page, .chained = chained};
	AnnRowColumns head = ann_row_columns(store, chain.head.data);

	ann_rows_visit(store, page, true, check_page, &chain);

	if (!chain.met_fill_page && (head.label->fill_overflow != 0 || head.label->next_overflow != 0))
		ann_corrupted(store->rel, chain.block, "The page to fill next is not in the chain.");
	for (uint32 slot = 0; verifier->quiet && slot < store->rows_per_page; slot++)
		if (head.twins[slot] != chain.twins[slot])
			ann_corrupted(store->rel, chain.block, "Slot %u counts %u further rows, but has %u.",
						  slot, head.twins[slot], chain.twins[slot]);
}

static void
check_free_list(AnnVerifier *verifier)
{
	AnnStore *store = verifier->store;
	BlockNumber source = ANN_META_BLOCK;
	AnnNodeSet listed;
	uint32 count = 0;

	ann_nodeset_init(&listed, store->meta.counters.nodes);
	for (AnnNodeId node = store->meta.counters.first_free; node != ANN_NO_NODE; count++)
	{
		AnnPlace place = ann_row_place(store, node);
		AnnRowColumns columns;
		Buffer buffer;

		CHECK_FOR_INTERRUPTS();
		if (!ann_nodeset_has(&verifier->free, node) || !ann_nodeset_add(&listed, node))
			ann_corrupted(store->rel, source, "The free list leads to node %u, which is taken.",
						  node);
		buffer = ann_rows_lock(store, ANN_FAMILY_ROWS, place.page, BUFFER_LOCK_SHARE, &columns);
		node = (AnnNodeId) columns.hashes[place.offset];
		source = BufferGetBlockNumber(buffer);
		UnlockReleaseBuffer(buffer);
	}

	for (AnnNodeId node = ann_nodeset_next(&verifier->free, 0); node != ANN_NO_NODE;
		 node = ann_nodeset_next(&verifier->free, node + 1))
		if (!ann_nodeset_has(&listed, node))
			ann_corrupted(store->rel, row_block(store, node),
						  "Node %u is free, but not on the free list.", node);
	if (count != store->meta.counters.free_nodes)
		ann_corrupted(store->rel, ANN_META_BLOCK, "%u nodes are free, but %u are counted.", count,
					  store->meta.counters.free_nodes);
}

/* Fills in the verifier's sets of nodes, and adds the index's rows to its sort. */
void
ann_verify_nodes(AnnVerifier *verifier)
{
	AnnStore *store = verifier->store;
	AnnNodeSet chained;

	ann_nodeset_init(&verifier->live, store->meta.counters.nodes);
	ann_nodeset_init(&verifier->free, store->meta.counters.nodes);
	ann_nodeset_init(&chained, 0);
	for (uint32 page = 0, pages = ann_row_pages(store); page < pages; page++)
		check_chain(verifier, page, &chained);
	if (!verifier->quiet)
		return;

	for (uint32 number = 0; number < store->meta.counters.overflow_pages; number++)
		if (!ann_nodeset_has(&chained, number + 1))
			ann_corrupted(store->rel, ANN_META_BLOCK, "Overflow page %u is in no chain.",
						  number + 1);
	check_free_list(verifier);
}

/* Returns what is wrong with the list, or NULL.  An edge to a free node is legal. */
static const char *
fault_in_list(const AnnVerifier *verifier, int layer, AnnNodeId node, const AnnLinks *links)
{
	for (int i = 0; i < links->count; i++)
	{
		if (links->targets[i] == node)
			return "has an edge to itself";
		if (ann_node_level(links->targets[i]) < layer)
			return "has an edge that leaves the layer";
		if (ann_nodes_contain(links->targets, i, links->targets[i]))
			return "has the same edge twice";
	}
	if (!verifier->quiet)
		return NULL;

	if (links->retired && ann_nodeset_has(&verifier->live, node))
		return "is live, but takes no edges";
	if (links->retired && node == verifier->store->meta.counters.entry)
		return "is the entry point, but takes no edges";
	if (!links->retired && ann_nodeset_has(&verifier->free, node))
		return "is free, but takes edges";
	return NULL;
}

/* Reading a list checks what it names.  A walk may come to any node's, even a free one's. */
void
ann_verify_edges(AnnVerifier *verifier)
{
	AnnStore *store = verifier->store;

	for (AnnNodeId node = 0, nodes = store->meta.counters.nodes; node < nodes; node++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int layer = ann_node_level(node); layer >= 0; layer--)
		{
			const char *fault;
			AnnLinks links;

			ann_links_read(store, layer, node, &links);
			fault = fault_in_list(verifier, layer, node, &links);
			if (fault != NULL)
				ann_corrupted(
					store->rel,
					ann_array_block(store, &store->links[layer], ann_layer_position(node, layer)),
					"In layer %d, node %u %s.", layer, node, fault);
		}
	}
}
