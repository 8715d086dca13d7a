"""SQL: connections, tables and migrations."""
