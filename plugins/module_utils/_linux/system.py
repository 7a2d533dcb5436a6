# SPDX-License-Identifier: GPL-3.0-or-later
"""Files, programs, waiting and reporting on a Linux host."""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from .atomic import replace_file

Result = TypeVar("Result")

# sudo often leaves out the folders in which kubespray and the distributions put their programs.
_MORE_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/opt/bin")
_COMMAND_SECONDS = 300


class NodeError(Exception):
    """Stops the task. The text names the object, the cause and the remedy."""


class Report:
    """What a task did, or in check mode would do. It holds names and URLs, never the text of a kubeconfig."""

    def __init__(self, check_mode: bool) -> None:
        self.check_mode = check_mode
        self.changes: list[dict[str, str]] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        # For the controller, which puts the hosts' answers together.
        self.answer: dict[str, Any] = {}

    def change(self, name: object, before: str, after: str) -> None:
        self.changes.append({"name": str(name), "before": before, "after": after})

    def result_of(self, work: Callable[[], None]) -> dict[str, Any]:
        failure = {}
        try:
            work()
        except NodeError as error:
            failure = {"failed": True, "msg": str(error)}
        except OSError as error:
            remedy = "Check the path, the free space and that the task runs as root, then run again."
            failure = {"failed": True, "msg": f"{error.filename or 'A file'}: {error.strerror or error}. {remedy}"}
        found = {"changes": self.changes, "notes": self.notes, "warnings": self.warnings}
        answer = {"answer": self.answer} if self.answer else {}
        return {"changed": bool(self.changes), **found, **answer, **failure}


def _search_path() -> str:
    return os.pathsep.join([*os.get_exec_path(), *_MORE_FOLDERS])


def program(name: str) -> str:
    found = shutil.which(name, path=_search_path())
    if not found:
        raise NodeError(f"The program {name} is not on this host. Install it, or give its full path.")
    return found


def attempt(argv: Sequence[object], stdin: str = "") -> subprocess.CompletedProcess[str]:
    words = [program(str(argv[0])), *map(str, argv[1:])]
    environment = {**os.environ, "PATH": _search_path(), "LC_ALL": "C"}
    try:
        return subprocess.run(
            words, input=stdin, capture_output=True, text=True, env=environment, timeout=_COMMAND_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        raise NodeError(f"`{' '.join(words)}` did not end within {_COMMAND_SECONDS} s.") from None


def run(argv: Sequence[object], stdin: str = "") -> str:
    done = attempt(argv, stdin)
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[-600:].rstrip(".")
        raise NodeError(f"`{' '.join(map(str, argv))}` ended with status {done.returncode}: {said or 'no output'}.")
    return done.stdout


def read(path: Path) -> str:
    """Such that `write` gives the same bytes back."""
    return path.read_bytes().decode(errors="surrogateescape")


def write(path: Path, text: str, mode: int = 0o600) -> None:
    replace_file(path, text.encode(errors="surrogateescape"), mode)


def wait(action: Callable[[], Result], seconds: float) -> Result:
    """Tries until the action raises no NodeError. When the time is up, its last error stands."""
    deadline, pause = time.monotonic() + seconds, 0.05
    while True:
        try:
            return action()
        except NodeError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(pause)
        pause = min(pause * 1.5, 1)
