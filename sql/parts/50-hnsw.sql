
-- The hnsw and diskann access methods

CREATE FUNCTION hnswhandler(internal) RETURNS index_am_handler
	AS 'MODULE_PATHNAME', 'ann_hnsw_handler' LANGUAGE C;
CREATE ACCESS METHOD hnsw TYPE INDEX HANDLER hnswhandler;
COMMENT ON ACCESS METHOD hnsw IS 'graph index for nearest-neighbour search';

CREATE FUNCTION diskann_amhandler(internal) RETURNS index_am_handler
	AS 'MODULE_PATHNAME', 'ann_diskann_handler' LANGUAGE C;
CREATE ACCESS METHOD diskann TYPE INDEX HANDLER diskann_amhandler;
COMMENT ON ACCESS METHOD diskann IS 'graph index for data that is larger than memory';

-- The planner has to be told that a distance may mean a trip to TOAST.

CREATE FUNCTION annpg_distance_support(internal) RETURNS internal
	AS 'MODULE_PATHNAME', 'ann_distance_support' LANGUAGE C STRICT;
ALTER FUNCTION l2_distance(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION inner_product(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION vector_negative_inner_product(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION cosine_distance(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION l1_distance(vector, vector) SUPPORT annpg_distance_support;
ALTER FUNCTION l2_distance(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION inner_product(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION halfvec_negative_inner_product(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION cosine_distance(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION l1_distance(halfvec, halfvec) SUPPORT annpg_distance_support;
ALTER FUNCTION l2_distance(sparsevec, sparsevec) SUPPORT annpg_distance_support;
ALTER FUNCTION inner_product(sparsevec, sparsevec) SUPPORT annpg_distance_support;
ALTER FUNCTION sparsevec_negative_inner_product(sparsevec, sparsevec) SUPPORT annpg_distance_support;
ALTER FUNCTION cosine_distance(sparsevec, sparsevec) SUPPORT annpg_distance_support;
ALTER FUNCTION l1_distance(sparsevec, sparsevec) SUPPORT annpg_distance_support;
ALTER FUNCTION hamming_distance(bit, bit) SUPPORT annpg_distance_support;
ALTER FUNCTION jaccard_distance(bit, bit) SUPPORT annpg_distance_support;

CREATE FUNCTION annpg_simd() RETURNS text
	AS 'MODULE_PATHNAME', 'ann_simd_name' LANGUAGE C STABLE STRICT PARALLEL SAFE;
