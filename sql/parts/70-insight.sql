
-- Looking at an index.  Each function checks the caller's privileges itself.

CREATE FUNCTION annpg_index_info(
	index regclass,
	OUT access_method text, OUT dimensions int4, OUT quantizer text, OUT degree int4,
	OUT format_version int4,
	OUT rows int8, OUT nodes int8, OUT tombstones int8, OUT free_slots int8,
	OUT reclaimable_share float8,
	OUT total_bytes int8, OUT code_bytes int8, OUT steering_bytes int8, OUT link_bytes int8,
	OUT row_bytes int8, OUT overflow_bytes int8, OUT tid_map_bytes int8, OUT other_bytes int8
) AS 'MODULE_PATHNAME', 'ann_index_info' LANGUAGE C STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION annpg_index_info(regclass) IS 'what an index holds, and where its bytes go';

CREATE FUNCTION annpg_recall(index regclass, k int4 DEFAULT 10, samples int4 DEFAULT 200)
RETURNS TABLE (
	setting text, beam int4, is_current bool, recall float8, margin float8, latency_ms float8
) AS 'MODULE_PATHNAME', 'ann_recall' LANGUAGE C STRICT ROWS 6;
COMMENT ON FUNCTION annpg_recall(regclass, int4, int4)
	IS 'measured recall and latency at several beam widths';

CREATE FUNCTION annpg_compaction_candidates()
RETURNS TABLE (
	index_name regclass, table_name regclass,
	total_bytes int8, reclaimable_bytes int8, reclaimable_share float8
) AS 'MODULE_PATHNAME', 'ann_compaction_candidates' LANGUAGE C PARALLEL RESTRICTED ROWS 10;

CREATE VIEW annpg_compaction_candidates AS SELECT * FROM annpg_compaction_candidates();
COMMENT ON VIEW annpg_compaction_candidates
	IS 'indexes whose reclaimable share is over annpg.compaction_threshold';
GRANT SELECT ON annpg_compaction_candidates TO PUBLIC;
