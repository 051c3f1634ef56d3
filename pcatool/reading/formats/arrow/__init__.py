"""Tables of Arrow columns: Parquet, Arrow IPC and data frames."""
