# SPDX-License-Identifier: GPL-3.0-or-later
"""How a sync ended. ansible-rulebook tells a source nothing, so the rule leaves facts, and they are read here."""

from __future__ import annotations

from typing import Any

from ...module_utils._schema.errors import EdgeError
from .pacing import Outcome

# The rule sets the first. The others are the artifacts of the role pfsense_sync.
_FINISHED, _COUNTS, _FAILURE = "pfkube_finished", "pfkube_edge", "pfkube_edge_failure"
# Sources start before the rule engine has its rulesets.
_ENGINE_START_SECONDS = 30


def take_outcome(ruleset: str, seconds_running: float) -> Outcome | None:
    """None while the sync runs. Removes the facts that it left."""
    # The rule engine, which only ansible-rulebook's Python has.
    from drools import exceptions  # type: ignore[import-untyped,import-not-found,unused-ignore]
    from drools import ruleset as engine

    try:
        found: list[dict[str, Any]] = engine.get_facts(ruleset)
    except exceptions.RulesetNotFoundError:
        if seconds_running < _ENGINE_START_SECONDS:
            return None
        raise EdgeError(
            f"The rulebook has no ruleset {ruleset!r}. Set the option ruleset to the name of the one with this source."
        ) from None
    facts = {key: value for fact in found for key, value in fact.items()}
    if _FINISHED not in facts:
        return None
    for fact in found:
        if fact.keys() & {_FINISHED, _COUNTS, _FAILURE}:
            engine.retract_fact(ruleset, fact)
    if facts.get(_FAILURE) == "login_refused":
        return Outcome.LOGIN_REFUSED
    if _FAILURE in facts:
        return Outcome.FAILED
    return Outcome.SUCCEEDED if _COUNTS in facts else Outcome.UNREPORTED
