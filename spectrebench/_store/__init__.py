"""A folder of Parquet files, one for each run, on any file system that pyarrow opens."""
