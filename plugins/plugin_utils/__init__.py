# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets Python load this collection's private packages, and so keep their bytecode.

Ansible's own loader compiles each file anew in every run, which would take a quarter of an unchanged sync.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

_PRIVATE = tuple(f"{__name__.rpartition('.')[0]}.{folder}._" for folder in ("module_utils", "plugin_utils"))


@cache
def _finder_in(folder: str) -> FileFinder:
    return FileFinder(folder, (SourceFileLoader, [".py"]))


class _PrivateFinder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PRIVATE) or not path:
            return None
        return _finder_in(next(iter(path))).find_spec(name)


sys.meta_path.insert(0, _PrivateFinder())
