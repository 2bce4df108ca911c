/*
 * pages.c
 *	  Checking that the metapage and the directory lead to the pages that they promise.
 *
 * A block that neither names is legal: a crash can leak one.
 */
#include "postgres.h"

#include "filter/keys.h"
#include "index/tuple.h"
#include "miscadmin.h"
#include "verify/verify.h"

/* The metapage has its checksum, but could be another index's. */
static void
check_shape(AnnStore *store)
{
	const AnnShape *stored = &store->meta.shape;
	AnnDistance distance = ann_index_distance(store->rel);

	ann_keys_check(store);
	if (stored->input != distance.input->type || stored->metric != distance.metric)
		ann_corrupted(store->rel, ANN_META_BLOCK,
					  "The metapage does not match the index's definition.");
}

/* Reading a block checks that it is the page expected. */
static void
check_page(void *arg, AnnFamily family, uint32 number, BlockNumber block)
{
	AnnStore *store = arg;

	CHECK_FOR_INTERRUPTS();
	UnlockReleaseBuffer(ann_block_read(store->rel, block, family, number, BUFFER_LOCK_SHARE));
}

void
ann_verify_pages(AnnVerifier *verifier)
{
	check_shape(verifier->store);
	ann_directory_visit(verifier->store, check_page, verifier->store);
}
