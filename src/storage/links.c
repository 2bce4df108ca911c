/*
 * links.c
 *	  Nodes' lists of edges.
 *
 * Choosing edges reads other pages, so it is never done under a list's lock.  A
 * writer copies the list, decides, and writes only if the list is still the same.
 */
#include "postgres.h"

#include "storage/change.h"
#include "storage/links.h"

static inline AnnPlace
list_place(const AnnStore *store, int layer, AnnNodeId node)
{
	return ann_array_place(&store->links[layer], ann_layer_position(node, layer));
}

static inline const AnnLinkRecord *
list_on_page(AnnStore *store, Buffer buffer, AnnPlace place, AnnNodeId node)
{
	const AnnLinkRecord *record =
		(AnnLinkRecord *) (ann_page_payload(BufferGetPage(buffer)) + place.offset);

	if (unlikely(record->count > store->meta.shape.link_capacity))
		ann_corrupted(store->rel, BufferGetBlockNumber(buffer),
					  "Node %u has %u edges, more than fit.", node, record->count);
	return record;
}

/* Return the list on its page, which is left pinned and locked in *buffer. */
static const AnnLinkRecord *
lock_list(AnnStore *store, int layer, AnnNodeId node, int lock, Buffer *buffer)
{
	AnnPlace place = list_place(store, layer, node);

	*buffer = ann_page_read(store, ANN_FAMILY_LINKS + layer, place.page, lock);
	return list_on_page(store, *buffer, place, node);
}

/* Every target returned is below the store's node count. */
void
ann_links_read(AnnStore *store, int layer, AnnNodeId node, AnnLinks *links)
{
	Buffer buffer;
	const AnnLinkRecord *record = lock_list(store, layer, node, BUFFER_LOCK_SHARE, &buffer);
	int count = record->count;
	AnnNodeId highest = 0;

	for (int i = 0; i < count; i++)
	{
		links->targets[i] = record->targets[i];
		highest = Max(highest, record->targets[i]);
	}
	links->count = count;
	links->retired = (record->flags & ANN_LINKS_RETIRED) != 0;
	UnlockReleaseBuffer(buffer);

	if (unlikely(highest >= store->meta.counters.nodes))
		ann_store_check_node(
			store, highest,
			ann_array_block(store, &store->links[layer], ann_layer_position(node, layer)));
}

static bool
list_equals(const AnnLinkRecord *record, const AnnLinks *links)
{
	return record->count == links->count &&
		   ((record->flags & ANN_LINKS_RETIRED) != 0) == links->retired &&
		   memcmp(record->targets, links->targets, links->count * sizeof(AnnNodeId)) == 0;
}

/* Replace the list, unless "expected" is given and the list is no longer that. */
bool
ann_links_write(AnnStore *store, int layer, AnnNodeId node, const AnnLinks *expected,
				const AnnLinks *links)
{
	Buffer buffer;
	const AnnLinkRecord *record = lock_list(store, layer, node, BUFFER_LOCK_EXCLUSIVE, &buffer);
	bool unchanged = expected == NULL || list_equals(record, expected);

	Assert(links->count <= store->meta.shape.link_capacity);

	if (unchanged)
	{
		AnnLinkRecord head = {links->count, links->retired ? ANN_LINKS_RETIRED : 0};
		AnnChange change;

		ann_change_begin(&change, store);
		ann_change_put(&change, buffer, record, &head, sizeof(head));
		ann_change_put(&change, buffer, record->targets, links->targets,
					   links->count * sizeof(AnnNodeId));
		ann_change_commit(&change);
	}
	UnlockReleaseBuffer(buffer);
	return unchanged;
}

/* Add the edits, if any, that append "*target" to a list.  "*count" must last until the commit. */
static AnnAppendResult
put_edge(AnnChange *change, Buffer buffer, const AnnLinkRecord *record, const AnnNodeId *target,
		 uint16 *count)
{
	if (record->flags & ANN_LINKS_RETIRED)
		return ANN_APPEND_RETIRED;
	if (ann_nodes_contain(record->targets, record->count, *target))
		return ANN_APPEND_DONE;
	if (record->count == change->store->meta.shape.link_capacity)
		return ANN_APPEND_FULL;

	*count = record->count + 1;
	ann_change_put(change, buffer, &record->count, count, sizeof(*count));
	ann_change_put(change, buffer, &record->targets[record->count], target, sizeof(*target));
	return ANN_APPEND_DONE;
}

/* Append to as many of the first lists as one change has room for, and return how many. */
static int
append_together(AnnStore *store, int layer, const AnnNodeId *nodes, int count, AnnNodeId target,
				AnnAppendResult *results)
{
	Buffer buffers[MAX_GENERIC_XLOG_PAGES];
	uint16 counts[ANN_MAX_EDITS / 2];
	int nbuffers = 0;
	int done;
	AnnChange change;

	ann_change_begin(&change, store);
	for (done = 0; done < Min(count, (int) lengthof(counts)); done++)
	{
		AnnPlace place = list_place(store, layer, nodes[done]);

		/* Locking pages in ascending order is what rules out a deadlock. */
		if (done > 0 &&
			ann_layer_position(nodes[done], layer) <= ann_layer_position(nodes[done - 1], layer))
			break;
		if (done == 0 || place.page != list_place(store, layer, nodes[done - 1]).page)
		{
			if (nbuffers == lengthof(buffers))
				break;
			buffers[nbuffers++] =
				ann_page_read(store, ANN_FAMILY_LINKS + layer, place.page, BUFFER_LOCK_EXCLUSIVE);
		}
		results[done] = put_edge(&change, buffers[nbuffers - 1],
								 list_on_page(store, buffers[nbuffers - 1], place, nodes[done]),
								 &target, &counts[done]);
	}
	if (change.nedits > 0)
		ann_change_commit(&change);
	while (nbuffers > 0)
		UnlockReleaseBuffer(buffers[--nbuffers]);
	return done;
}

/* Give each of the nodes an edge to "target".  In ascending order they share WAL records. */
void
ann_links_append_all(AnnStore *store, int layer, const AnnNodeId *nodes, int count,
					 AnnNodeId target, AnnAppendResult *results)
{
	for (int done = 0; done < count;)
		done += append_together(store, layer, nodes + done, count - done, target, results + done);
}
