# SPDX-License-Identifier: GPL-3.0-or-later
"""Log lines, shown by a thread of their own: Ansible's pipe blocks for ever once its main process has gone."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Callable


class Output(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self._show = show
        self._lines: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self._write, daemon=True).start()

    def logger(self, name: str) -> logging.Logger:
        log = logging.Logger(name)
        log.addHandler(self)
        return log

    @property
    def is_written(self) -> bool:
        return not self._lines.unfinished_tasks

    def emit(self, record: logging.LogRecord) -> None:
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        words = " ".join(record.getMessage().split())
        printable = words if words.isprintable() else repr(words)[1:-1]
        self._lines.put(f"{when} {record.levelname} {record.name}: {printable}")

    def _write(self) -> None:
        while True:
            lines = [self._lines.get()]
            lines += [self._lines.get() for _line in range(self._lines.qsize())]
            self._show("\n".join(lines))
            for _line in lines:
                self._lines.task_done()
