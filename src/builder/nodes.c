/*
 * nodes.c
 *	  The fourth phase: writing rows and codes to the index, and then the TID map.
 */
#include "postgres.h"

#include "builder/phases.h"
#include "storage/load.h"
#include "storage/tidmap.h"

/*
 * The map is in heap order and the nodes are not, so its entries are first
 * sorted into ranges of heap blocks, whose pages can stay cached.
 */
#define MIN_RANGE_BLOCKS (8 * ANN_TIDMAP_BLOCKS)
#define MAX_RANGES 1024

typedef struct MapEntry
{
	AnnNodeId node;
	ItemPointerData tid;
	uint16 padding;
} MapEntry;

typedef struct Loader
{
	AnnBuild *build;
	AnnNodeId first_node; /* what records count their nodes from */
	AnnSpill *map;
	uint32 range_blocks;
} Loader;

static void
count_nodes(AnnBuild *build)
{
	uint64 nodes = 0;

	for (int i = 0; i < build->partitions; i++)
	{
		nodes += build->shared->partition_nodes[i];
		build->first_nodes[i + 1] = nodes;
	}
	if (nodes > ANN_MAX_NODES)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("index \"%s\" cannot hold more than %u distinct vectors",
							   RelationGetRelationName(build->team->index), ANN_MAX_NODES)));
}

static void
reserve_pages(AnnBuild *build)
{
	if (build->team->member == 0)
		ann_load_reserve(build->store, build->first_nodes[build->partitions]);
	ann_team_wait(build->team);
	if (build->team->member != 0)
	{
		MemoryContext caller = MemoryContextSwitchTo(build->context);

		build->store->meta = ann_store_open(build->team->index)->meta;
		MemoryContextSwitchTo(caller);
	}
}

static void
remember_row(const Loader *loader, const AnnRecord *record)
{
	uint32 range = ItemPointerGetBlockNumberNoCheck(&record->tid) / loader->range_blocks;
	MapEntry *entry = ann_spill_add(loader->map, range);

	*entry = (MapEntry){loader->first_node + record->node, record->tid, 0};
}

static void
load_nodes(void *arg, const char *records, int count)
{
	const Loader *loader = arg;
	const AnnRecordFormat *format = &loader->build->code_format;
	AnnLoadedNode *nodes = palloc(count * sizeof(AnnLoadedNode));

	for (int i = 0; i < count; i++)
	{
		const AnnRecord *record = ann_record_at(format, records, i);

		nodes[i] = (AnnLoadedNode){record->hash, ann_record_row(format, record),
								   ann_record_payload(record)};
		remember_row(loader, record);
	}
	ann_load_nodes(loader->build->store,
				   loader->first_node + ann_record_at(format, records, 0)->node, count, nodes);
	ann_team_progress(loader->build->team, count);
	pfree(nodes);
}

static void
add_rows(void *arg, const char *records, int count)
{
	const Loader *loader = arg;
	const AnnRecordFormat *format = &loader->build->row_format;

	for (int i = 0; i < count; i++)
	{
		const AnnRecord *record = ann_record_at(format, records, i);
		AnnRow row = ann_record_row(format, record);

		if (!ann_rows_add(loader->build->store, loader->first_node + record->node, record->hash,
						  &row))
			elog(ERROR, "node %u refused its twin", loader->first_node + record->node);
		remember_row(loader, record);
	}
	ann_team_progress(loader->build->team, count);
}

static void
map_rows(void *arg, const char *records, int count)
{
	AnnBuild *build = arg;
	const MapEntry *entries = (const MapEntry *) records;

	for (int i = 0; i < count; i++)
		ann_tidmap_set(build->store, entries[i].tid, entries[i].node);
	ann_team_progress(build->team, count);
}

void
ann_build_load(AnnBuild *build)
{
	AnnTeam *team = build->team;
	BlockNumber heap_end = build->shared->heap_end;
	Loader loader = {.build = build};
	uint32 ranges;
	uint32 task;

	ann_team_begin_phase(team, ANN_PHASE_LOAD, build->shared->rows);
	count_nodes(build);
	reserve_pages(build);

	loader.range_blocks = MIN_RANGE_BLOCKS * (heap_end / (MAX_RANGES * MIN_RANGE_BLOCKS) + 1);
	ranges = heap_end / loader.range_blocks + 1;
	loader.map =
		ann_spill_create(team, "map", ANN_SPILL_TEAM, sizeof(MapEntry), ranges, team->memory / 2);

	ann_spill_read(build->listed, 0, add_rows, &loader);
	while (ann_team_next_task(team, build->partitions, &task))
	{
		loader.first_node = build->first_nodes[task];
		ann_spill_read(build->codes, task, load_nodes, &loader);
		ann_spill_read(build->twins, task, add_rows, &loader);
	}
	ann_spill_finish(loader.map);
	ann_team_wait(team);
	ann_spill_drop(build->listed);
	ann_spill_drop(build->codes);
	ann_spill_drop(build->twins);

	ann_team_begin_phase(team, ANN_PHASE_MAP, build->shared->rows);
	while (ann_team_next_task(team, ranges, &task))
		ann_spill_read(loader.map, task, map_rows, build);
	ann_team_wait(team);
	ann_spill_drop(loader.map);
}
