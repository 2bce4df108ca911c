"""Benchmarks of annpg beside pgvector; see docs/benchmarks.md."""
