"""The long-running processes: the broker with its supervisor, ingest and the workers."""
