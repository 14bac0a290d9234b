"""From a user's file to numbers, with a message wherever the file could be misread.

`files` and `workbooks` load cells, `table` finds their names, `cells` converts a column, `schema`
says which columns are features and encodes them, and `target` reads the labels.
"""

from rwp.cli.tables.schema import Feature, Schema, infer_schema
from rwp.cli.tables.table import Table, read_table
from rwp.cli.tables.target import read_target

__all__ = ["Feature", "Schema", "Table", "infer_schema", "read_table", "read_target"]
