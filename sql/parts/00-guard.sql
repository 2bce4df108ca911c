\echo Use "CREATE EXTENSION annpg" to load this file. \quit

DO $$
BEGIN
	IF EXISTS (SELECT FROM pg_catalog.pg_proc WHERE probin OPERATOR(pg_catalog.=) '$libdir/vector') THEN
		RAISE duplicate_object USING
			MESSAGE = 'annpg cannot be installed in a database that has pgvector',
			HINT = 'Restore a dump into a new database, or cast the vector columns to real[] and drop the extension "vector" first. See docs/migrating.md.';
	ELSIF EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) 'vector') THEN
		RAISE duplicate_object USING
			MESSAGE = 'annpg is already installed in this database, as the extension "vector"',
			HINT = 'Nothing more is needed. To have both names, create "annpg" before "vector".';
	END IF;
END
$$;
