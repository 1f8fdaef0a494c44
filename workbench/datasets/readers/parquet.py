"""Parquet files."""

import io

import pandas as pd

from workbench.datasets.readers import limits
from workbench.datasets.readers.records import table_of_records


def read_parquet(content: bytes, name: str) -> pd.DataFrame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(content))
        about = file.metadata
        limits.check_cells(about.num_rows, about.num_columns, name)
        limits.check_unzipped(
            sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)), name
        )
        table = file.read(
            [title for title in file.schema_arrow.names if not title.startswith("__index_level_")]
        )
        # By way of text, or 0.1 in single precision would read 0.100000001490116.
        columns = [
            c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c for c in table.columns
        ]
        records = pa.table(columns, table.column_names).to_pylist()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(
            f"{name} is damaged or is not a parquet file ({error!s:.100}). Save it again."
        ) from error
    return table_of_records(records, name)
