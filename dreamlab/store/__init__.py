"""The DuckDB file, and all the SQL that reads or writes it."""
