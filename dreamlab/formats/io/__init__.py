"""Files to records: folders, archives, JSON, CSV, Parquet, SQLite and times."""
