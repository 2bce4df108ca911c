
-- Casts that apply a type modifier

CREATE FUNCTION vector(vector, int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_vector_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (vector AS vector) WITH FUNCTION vector(vector, int4, bool) AS IMPLICIT;

CREATE FUNCTION halfvec(halfvec, int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_halfvec_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (halfvec AS halfvec) WITH FUNCTION halfvec(halfvec, int4, bool) AS IMPLICIT;

CREATE FUNCTION sparsevec(sparsevec, int4, bool) RETURNS sparsevec
	AS 'MODULE_PATHNAME', 'ann_sparsevec_to_sparsevec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (sparsevec AS sparsevec) WITH FUNCTION sparsevec(sparsevec, int4, bool) AS IMPLICIT;

-- Casts among the vector types

CREATE FUNCTION vector_to_halfvec(vector, int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_vector_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (vector AS halfvec) WITH FUNCTION vector_to_halfvec(vector, int4, bool) AS IMPLICIT;

CREATE FUNCTION vector_to_sparsevec(vector, int4, bool) RETURNS sparsevec
	AS 'MODULE_PATHNAME', 'ann_vector_to_sparsevec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (vector AS sparsevec) WITH FUNCTION vector_to_sparsevec(vector, int4, bool) AS IMPLICIT;

CREATE FUNCTION halfvec_to_vector(halfvec, int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_halfvec_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (halfvec AS vector) WITH FUNCTION halfvec_to_vector(halfvec, int4, bool) AS ASSIGNMENT;

CREATE FUNCTION halfvec_to_sparsevec(halfvec, int4, bool) RETURNS sparsevec
	AS 'MODULE_PATHNAME', 'ann_halfvec_to_sparsevec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (halfvec AS sparsevec) WITH FUNCTION halfvec_to_sparsevec(halfvec, int4, bool) AS IMPLICIT;

CREATE FUNCTION sparsevec_to_vector(sparsevec, int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_sparsevec_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (sparsevec AS vector) WITH FUNCTION sparsevec_to_vector(sparsevec, int4, bool) AS ASSIGNMENT;

CREATE FUNCTION sparsevec_to_halfvec(sparsevec, int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_sparsevec_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (sparsevec AS halfvec) WITH FUNCTION sparsevec_to_halfvec(sparsevec, int4, bool) AS ASSIGNMENT;

-- Casts to and from arrays

CREATE FUNCTION vector_to_float4(vector, int4, bool) RETURNS float4[]
	AS 'MODULE_PATHNAME', 'ann_vector_to_float4' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (vector AS float4[]) WITH FUNCTION vector_to_float4(vector, int4, bool) AS IMPLICIT;

CREATE FUNCTION halfvec_to_float4(halfvec, int4, bool) RETURNS float4[]
	AS 'MODULE_PATHNAME', 'ann_halfvec_to_float4' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (halfvec AS float4[]) WITH FUNCTION halfvec_to_float4(halfvec, int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_vector(int4[], int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_array_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (int4[] AS vector) WITH FUNCTION array_to_vector(int4[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_vector(float4[], int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_array_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (float4[] AS vector) WITH FUNCTION array_to_vector(float4[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_vector(float8[], int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_array_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (float8[] AS vector) WITH FUNCTION array_to_vector(float8[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_vector(numeric[], int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_array_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (numeric[] AS vector) WITH FUNCTION array_to_vector(numeric[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_halfvec(int4[], int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_array_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (int4[] AS halfvec) WITH FUNCTION array_to_halfvec(int4[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_halfvec(float4[], int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_array_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (float4[] AS halfvec) WITH FUNCTION array_to_halfvec(float4[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_halfvec(float8[], int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_array_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (float8[] AS halfvec) WITH FUNCTION array_to_halfvec(float8[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_halfvec(numeric[], int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_array_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (numeric[] AS halfvec) WITH FUNCTION array_to_halfvec(numeric[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_sparsevec(int4[], int4, bool) RETURNS sparsevec
	AS 'MODULE_PATHNAME', 'ann_array_to_sparsevec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (int4[] AS sparsevec) WITH FUNCTION array_to_sparsevec(int4[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_sparsevec(float4[], int4, bool) RETURNS sparsevec
	AS 'MODULE_PATHNAME', 'ann_array_to_sparsevec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (float4[] AS sparsevec) WITH FUNCTION array_to_sparsevec(float4[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_sparsevec(float8[], int4, bool) RETURNS sparsevec
	AS 'MODULE_PATHNAME', 'ann_array_to_sparsevec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (float8[] AS sparsevec) WITH FUNCTION array_to_sparsevec(float8[], int4, bool) AS ASSIGNMENT;

CREATE FUNCTION array_to_sparsevec(numeric[], int4, bool) RETURNS sparsevec
	AS 'MODULE_PATHNAME', 'ann_array_to_sparsevec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (numeric[] AS sparsevec) WITH FUNCTION array_to_sparsevec(numeric[], int4, bool) AS ASSIGNMENT;

-- Casts from JSON arrays

CREATE FUNCTION json_to_vector(json, int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_json_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (json AS vector) WITH FUNCTION json_to_vector(json, int4, bool);

CREATE FUNCTION jsonb_to_vector(jsonb, int4, bool) RETURNS vector
	AS 'MODULE_PATHNAME', 'ann_jsonb_to_vector' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (jsonb AS vector) WITH FUNCTION jsonb_to_vector(jsonb, int4, bool);

CREATE FUNCTION json_to_halfvec(json, int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_json_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (json AS halfvec) WITH FUNCTION json_to_halfvec(json, int4, bool);

CREATE FUNCTION jsonb_to_halfvec(jsonb, int4, bool) RETURNS halfvec
	AS 'MODULE_PATHNAME', 'ann_jsonb_to_halfvec' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
CREATE CAST (jsonb AS halfvec) WITH FUNCTION jsonb_to_halfvec(jsonb, int4, bool);
