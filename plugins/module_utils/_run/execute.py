# SPDX-License-Identifier: GPL-3.0-or-later
"""From options to a task's result. The modules and the roles both come through here."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from .._model.catalog import Catalog
from .._model.kind import Kind
from .._model.request import Plan
from .._pfsense.catalog import CATALOG
from .._schema.errors import EdgeError
from .._targets.early_read import EarlyRead
from .._targets.live import LiveTarget
from .._targets.recall import Recall
from . import doctor, ha_pair
from .arguments import request_from, targets_from, with_defaults
from .origin import Origin
from .report import Result, failure
from .task import Task


def execute(
    options: Mapping[str, Any],
    kind: Kind | None,
    check_mode: bool,
    diff: bool,
    warn: Callable[[str], None],
    catalog: Catalog = CATALOG,
    observe: Callable[[str, Plan], None] = lambda prefix, plan: None,
    earlier: Recall | EarlyRead | None = None,
) -> Result:
    """With no kind, the options are those of `transaction`. `earlier` has a read of a single live firewall."""
    params = with_defaults(options)
    try:
        origin = Origin(options, lambda given: request_from(with_defaults(given), catalog, kind, check_mode))
        task = Task(origin, kind, diff, warn, observe)
        primary, secondary = targets_from(params, catalog, os.environ)
        if isinstance(primary, LiveTarget) and isinstance(secondary, LiveTarget):
            return ha_pair.run_on_both(task, primary, secondary, params["verify_timeout"])
        plan, result = task.run(earlier.of(primary) if earlier and primary.live else primary)
    except EdgeError as error:
        return failure(error)
    if primary.live:
        ha_pair.warn_of_secondary(task, plan)
    return result


def examine(options: Mapping[str, Any], catalog: Catalog = CATALOG) -> Result:
    """The result of the module `info`."""
    params = with_defaults(options)
    try:
        primary, secondary = targets_from(params, catalog, os.environ)
    except EdgeError as error:
        return failure(error)
    return doctor.examine(primary, secondary, catalog, params)
