"""Quality and speed beside plain rank-bm25. See docs/benchmarks.md."""
