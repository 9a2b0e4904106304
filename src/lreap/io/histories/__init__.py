"""Users' events in a folder of Parquet files, apart from the model."""
