# SPDX-License-Identifier: GPL-3.0-or-later
"""The process of the playbook watch: a thread for each cluster, until a signal comes."""

from __future__ import annotations

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence

from ...module_utils._schema.errors import EdgeError
from .._feedback.metrics import Metrics
from .._gather.play import Play
from .._variables.watch import VARIABLES
from .controller import Controller
from .logins import Logins
from .output import Output
from .probes import serve_probes

_TICK = 0.2


def serve(plays: Sequence[Play], check_mode: bool, show: Callable[[str], None]) -> None:
    """Returns once a signal has come and the running transactions have ended. Must be called in the main thread."""
    logins, metrics, output, controllers = Logins(), Metrics(), Output(show), []
    for play in plays:
        try:
            log = output.logger(f"{play.owner} (check mode)" if check_mode else play.owner)
            controllers.append(Controller(play, logins, metrics, check_mode, log))
        except EdgeError as error:
            raise EdgeError(f"For the host {play.host}: {error}") from None
    for listen in sorted({play.read("pfsense_watch", VARIABLES)["listen"] for play in plays} - {None}):
        serve_probes(listen, metrics, lambda: all(controller.is_ready for controller in controllers))

    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: signals.append(number))
    faults: list[str] = []
    threads = [threading.Thread(target=_run, args=(controller, faults)) for controller in controllers]
    parent = os.getppid()
    for thread in threads:
        thread.start()
    # Before 2.19, Ansible dies of a signal without passing it on.
    while not signals and not faults and os.getppid() == parent:
        time.sleep(_TICK)
    for controller in controllers:
        controller.stop()
    for thread in threads:
        thread.join()
    while not output.is_written and os.getppid() == parent:
        time.sleep(_TICK)
    # Nobody is left to take the result, and waiting for that would never end.
    if os.getppid() != parent:
        os._exit(0)
    if faults:
        raise EdgeError(f"The watch has met a fault of its own. Please report it.\n{faults[0]}")


def _run(controller: Controller, faults: list[str]) -> None:
    try:
        controller.run()
    except Exception:
        faults.append(traceback.format_exc())
