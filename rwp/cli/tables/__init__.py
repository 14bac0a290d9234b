"""From a user's file to numbers, with a message wherever the file could be misread.

`files` loads cells, `table` finds their names, `cells` converts a column, and `schema` says
which columns are features and encodes them.
"""

from rwp.cli.tables.schema import Feature, Schema, infer_schema
from rwp.cli.tables.table import Table, read_table
from rwp.cli.tables.target import read_target

__all__ = ["Feature", "Schema", "Table", "infer_schema", "read_table", "read_target"]
