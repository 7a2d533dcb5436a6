# SPDX-License-Identifier: GPL-3.0-or-later
"""How a table of variables is declared and read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...module_utils._schema.errors import EdgeError, Refusal
from ...module_utils._schema.fields import Field, Table, Values


@dataclass(frozen=True, kw_only=True)
class Variable(Field):
    """After changing one, run tools/generate_roles.py. It adds the choices to the description."""

    description: str


def read_variables(variable: Callable[[str], Any], prefix: str, table: Table) -> Values:
    """Each variable <prefix>_<option>. An empty one, as AWX and `-e` give, counts as unset."""
    values = {}
    for option, field in table.fields.items():
        value = variable(f"{prefix}_{option}")
        try:
            values[option] = field.default if value is None or value == "" else field.type.parse(value)
        except Refusal as error:
            raise EdgeError(f"The variable {prefix}_{option} is not valid: {error}.") from None
    return values
