\echo Use "CREATE EXTENSION vectorscale" to load this file. \quit

-- The extension "vector" has already brought diskann.
