"""The DuckDB file, and the only SQL in dreamlab."""
