-- Casts, and how mixed operands resolve.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY sqlstate

SELECT castsource::regtype, casttarget::regtype, castcontext FROM pg_cast
WHERE concat(castsource::regtype, ' ', casttarget::regtype) ~ '\m(vector|halfvec|sparsevec)\M'
ORDER BY castsource::regtype::text COLLATE "C", casttarget::regtype::text COLLATE "C";

-- among the types
SELECT v::halfvec, v::sparsevec, v::real[] FROM CAST('[0.1,0,-0,2049]' AS vector) AS v;
SELECT h::vector, h::sparsevec, h::real[] FROM CAST('[0.1,0,-2]' AS halfvec) AS h;
SELECT s::vector, s::halfvec FROM unnest(ARRAY['{2:0.1,3:1e-9}/4', '{}/2']::sparsevec[]) AS s;
SELECT '[65520]'::vector::halfvec;
SELECT '{1:65520}/1'::sparsevec::halfvec;
SELECT '{}/16001'::sparsevec::vector;
SELECT '{}/16001'::sparsevec::halfvec;

-- a dimension that does not match is never cut or padded
SELECT '[1,2]'::vector::vector(1);
SELECT '[1,2]'::vector::halfvec(3);
SELECT '[1,2]'::halfvec::vector(3);
SELECT '[1,2]'::halfvec::sparsevec(3);
SELECT '{}/2'::sparsevec::sparsevec(3);
SELECT ARRAY[1, 2]::vector(3);

-- from arrays
SELECT a::vector, a::halfvec, a::sparsevec FROM CAST('[3:5]={1,0,-2}' AS int[]) AS a;
SELECT '{0.1}'::real[]::vector, '{0.1,1e-300}'::float8[]::vector, '{0.1,7}'::numeric[]::vector;
SELECT (array_fill(0, '{20000}') || 1)::sparsevec;
SELECT array_fill(1, '{16001}')::sparsevec;
SELECT array_fill(1, '{16001}')::vector;
SELECT '{}'::real[]::vector;
SELECT '{{1},{2}}'::real[]::vector;
SELECT '{1,NULL}'::real[]::halfvec;
SELECT '{NaN}'::real[]::sparsevec;
SELECT '{1e300}'::float8[]::vector;
SELECT '{1e300}'::numeric[]::vector;
SELECT '{70000}'::int[]::halfvec;

-- from JSON
SELECT j::vector, j::jsonb::vector(2), j::halfvec(2), j::jsonb::halfvec
FROM CAST(E'[\n  1e-1,\n  -2\n]' AS json) AS j;
SELECT ('{"embedding": [1, 2]}'::jsonb -> 'embedding')::vector;
SELECT '[1, 2]'::jsonb::vector(3);
SELECT '{"embedding": [1, 2]}'::jsonb::vector;
SELECT '[[1, 2]]'::json::vector;
SELECT '[1, null]'::jsonb::vector;
SELECT '"[1, 2]"'::jsonb::vector;
SELECT 'null'::jsonb::vector;
SELECT '[1e40]'::jsonb::vector;
SELECT '[]'::json::halfvec;

-- resolution
SELECT '[2049]'::vector <-> '[0]'::halfvec, '[2049]'::vector <-> '[0]';
SELECT '[1]'::vector <-> ARRAY[1];
SELECT vector_dims('[1]');
CREATE TEMP TABLE items (v vector(2));
INSERT INTO items VALUES (ARRAY[1.5, 2]) RETURNING v;
INSERT INTO items VALUES ('[1,2]'::text);
INSERT INTO items VALUES ('[1,2]'::jsonb);
