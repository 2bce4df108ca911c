\echo Use "CREATE EXTENSION annpg" to load this file. \quit
