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

/* Return the list on its page, which is left pinned and locked in *buffer. */
static const AnnLinkRecord *
lock_list(AnnStore *store, int layer, AnnNodeId node, int lock, Buffer *buffer)
{
	AnnPlace place = ann_array_place(&store->links[layer], ann_layer_position(node, layer));
	const AnnLinkRecord *record;

	*buffer = ann_page_read(store, ANN_FAMILY_LINKS + layer, place.page, lock);
	record = (AnnLinkRecord *) (ann_page_payload(BufferGetPage(*buffer)) + place.offset);
	if (unlikely(record->count > store->meta.shape.link_capacity))
		ann_corrupted(store->rel, BufferGetBlockNumber(*buffer),
					  "Node %u has %u edges, more than fit.", node, record->count);
	return record;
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

AnnAppendResult
ann_links_append(AnnStore *store, int layer, AnnNodeId node, AnnNodeId target)
{
	Buffer buffer;
	const AnnLinkRecord *record = lock_list(store, layer, node, BUFFER_LOCK_EXCLUSIVE, &buffer);
	AnnAppendResult result = ANN_APPEND_DONE;

	if (record->flags & ANN_LINKS_RETIRED)
		result = ANN_APPEND_RETIRED;
	else if (ann_nodes_contain(record->targets, record->count, target))
		result = ANN_APPEND_DONE;
	else if (record->count == store->meta.shape.link_capacity)
		result = ANN_APPEND_FULL;
	else
	{
		uint16 count = record->count + 1;
		AnnChange change;

		ann_change_begin(&change, store);
		ann_change_put(&change, buffer, &record->count, &count, sizeof(count));
		ann_change_put(&change, buffer, &record->targets[record->count], &target, sizeof(target));
		ann_change_commit(&change);
	}
	UnlockReleaseBuffer(buffer);
	return result;
}
