"""Benchmarks of annpg beside pgvector; see docs/benchmarking.md."""
