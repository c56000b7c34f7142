"""Our templates, which escape all text."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


@cache
def _environment() -> Environment:
    environment = Environment(loader=PackageLoader("mesa_gabm.reporting"), autoescape=True, undefined=StrictUndefined)
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["lines"] = lambda cell: cell.partition("\n")
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)
