"""Parquet files, whose columns keep their types."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pandas.core.arrays.arrow.extension_types  # Teaches Arrow about periods and intervals.
import pyarrow as pa
import pyarrow.parquet as pq

from rwp.io.format import Format
from rwp.io.readers.layout import as_name, check_size
from rwp.io.table import Table


def read(path: Path, expected: Sequence[str], form: Format) -> Table:
    """Read a Parquet file."""
    try:
        with path.open("rb") as source:
            file = pq.ParquetFile(source)
            rows, schema = file.metadata.num_rows, file.schema_arrow
            check_size(path, rows=rows, cells=rows * len(schema))
            batches, size = [], 0
            for batch in file.iter_batches(4096, use_threads=False):  # Text unpacks to any size.
                batches.append(batch)
                check_size(path, bytes=(size := size + batch.nbytes))
        columns = pa.Table.from_batches(batches, schema).columns
        index = pd.RangeIndex(1, rows + 1)
        named = [
            (as_name(n), _series(c).set_axis(index))
            for n, c in zip(schema.names, columns, strict=True)
        ]
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"{path} is damaged, or is not a Parquet file: {error}") from error
    saved = schema.pandas_metadata or {}
    types = {as_name(each["name"]): each["pandas_type"] for each in saved.get("columns", [])}
    named = [(n, c.astype("category") if types.get(n) == "categorical" else c) for n, c in named]
    return Table.of(str(path), named, form, (), list(map(as_name, saved.get("index_columns", []))))


def _series(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.string())
    if getattr(column.type, "extension_name", "") == "pandas.period":
        return pd.Series(column.type.to_pandas_dtype().__from_arrow__(column))
    # As floats, long identifiers with a gap would lose their last digits.
    return column.to_pandas(integer_object_nulls=True)
