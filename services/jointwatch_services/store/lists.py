"""A condition on a list that travels as one parameter.

`in_` spells out a parameter for each item, so each length is a new statement to build, split and parse. For
hundreds of items that costs more than the query.
"""

from typing import Any

from sqlalchemy import ARRAY, JSON, ColumnElement, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement


class _Among(FunctionElement[bool]):
    inherit_cache = True


def among(column: ColumnElement[Any], parameter: str) -> ColumnElement[bool]:
    """Whether the column's value is in the list that is passed under this name."""
    listed = bindparam(parameter, type_=ARRAY(column.type).with_variant(JSON(), "sqlite"))
    return _Among(column, listed).as_comparison(1, 2)


@compiles(_Among)
def _spell(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, listed = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({listed}))"
    return f"{column} = ANY({listed})"
