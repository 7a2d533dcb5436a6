# SPDX-License-Identifier: GPL-3.0-or-later
"""Bundles the PHP of agent/ into one Python file, because an Ansible module cannot read the files beside it."""

from __future__ import annotations

import argparse
import posixpath
import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUNDLE = "plugins/module_utils/_targets/agent_bundle.py"
REMEDY = "python3 tools/bundle_agent.py"
HEAD = f'''\
# SPDX-License-Identifier: GPL-3.0-or-later
# Generated from agent/ by `{REMEDY}`. Do not edit.
"""The agent's PHP files without their comments, and the files that each one requires."""

from __future__ import annotations

CODE: dict[str, str] = {{}}
REQUIRES: dict[str, list[str]] = {{}}
'''
REQUIRE = re.compile(r"require_once __DIR__ \. '/([\w./]+)';")


def split(name: str, source: str) -> tuple[list[str], str]:
    """The files that a PHP file requires, and its other lines but comments and empty ones."""
    opening, *lines = source.splitlines() or [""]
    if opening != "<?php":
        sys.exit(f"agent/{name} must have <?php alone on its first line.")
    required, code = [], []
    for number, line in enumerate(lines, start=2):
        if found := REQUIRE.fullmatch(line):
            required.append(posixpath.normpath(posixpath.join(posixpath.dirname(name), found[1])))
        elif not line.strip() or line.lstrip().startswith("//"):
            continue
        elif "__DIR__" in line:
            sys.exit(f"agent/{name}:{number}: write require_once __DIR__ . '/file.php'; on a line of its own.")
        elif '"""' in line:
            sys.exit(f"agent/{name}:{number}: three double quotes would end the bundle's string. Use single ones.")
        else:
            code.append(line)
    return required, "\n".join(code)


def check_requirements(requires: dict[str, list[str]]) -> None:
    for name, required in requires.items():
        for other in required:
            if other not in requires:
                sys.exit(f"agent/{name} requires {other}, which is not in agent/. Correct the path.")
    try:
        TopologicalSorter(requires).prepare()
    except CycleError as error:
        sys.exit(f"Files of agent/ require each other: {', '.join(error.args[1])}. Move what they share into a file.")


def bundle(folder: Path) -> str:
    parts, requires = [HEAD], {}
    for file in sorted(folder.rglob("*.php")):
        name = file.relative_to(folder).as_posix()
        requires[name], code = split(name, file.read_text(encoding="utf-8"))
        # One to a line is a layout that ruff keeps at any length.
        rows = "".join(f'    "{other}",\n' for other in requires[name])
        listed = f"[\n{rows}]" if rows else "[]"
        parts.append(f'REQUIRES["{name}"] = {listed}\nCODE["{name}"] = r"""\n{code}\n"""\n')
    check_requirements(requires)
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the bundle is stale")
    check = parser.parse_args().check
    file, fresh = ROOT / BUNDLE, bundle(ROOT / "agent")
    if not check:
        file.write_text(fresh, encoding="utf-8")
    elif not file.exists() or file.read_text(encoding="utf-8") != fresh:
        sys.exit(f"{BUNDLE} does not match agent/. Make your change in agent/, then run: {REMEDY}")


if __name__ == "__main__":
    main()
