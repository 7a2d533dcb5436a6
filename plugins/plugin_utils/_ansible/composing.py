# SPDX-License-Identifier: GPL-3.0-or-later
"""How a feature role's lookups and filter work together: as variables that one task evaluates in order.

With a task for each, the records would be facts. Those show at -v with their secrets, outlive a failed read, and
cannot be read again when the firewall turns out to be newer.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from typing import Any

from ansible import template
from ansible.errors import AnsibleError, AnsibleFilterError, AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.fields import Values, suggest
from ...module_utils._schema.values import shown
from .._features.feature import Feature
from .._gather.play import Play
from .._kube.sources.registry import SOURCES
from .action import variable_reader, warn
from .lookup import shared_reader
from .plain import plain

# The play of the task that is evaluating its variables, and the context in which that task runs.
_shared_play: ContextVar[tuple[Play, Context]] = ContextVar("shared_play")


def evaluate_in_order(names: Sequence[str], play: Play, templar: Any) -> Any:
    """The value of the last variable. Ansible would evaluate a variable, with its lookups, at each mention."""
    variables = dict(play.task_vars)
    with _sharing(play):
        for name in names:
            if name not in variables:
                raise EdgeError(f"config_from names the variable {name}, which is not set.", "Set it in vars.")
            try:
                variables[name] = _native_templar(templar, variables).template(variables[name])
            except AnsibleError as error:
                raise _our_cause(error) or EdgeError(f"The variable {name} cannot be evaluated: {error}") from None
    return plain(variables[names[-1]])


@contextmanager
def _sharing(play: Play) -> Iterator[None]:
    play_token, reader_token = _shared_play.set((play, copy_context())), shared_reader.set(lambda: play.cluster)
    try:
        yield
    finally:
        _shared_play.reset(play_token)
        shared_reader.reset(reader_token)


def _native_templar(templar: Any, variables: Values) -> Any:
    """Before 2.19, Ansible turns each result into text and parses that, which is slow and can leave a string."""
    native = getattr(template, "AnsibleNativeEnvironment", None)
    older = {"environment_class": native, "finalize": native().finalize} if native else {}
    return templar.copy_with_new_env(available_variables=variables, **older)


def _our_cause(error: BaseException | None) -> EdgeError | None:
    """Ansible wraps the error of a lookup or a filter in several of its own."""
    while error is not None and not isinstance(error, EdgeError):
        error = error.__cause__ or error.__context__
    return error


class PlayLookup(LookupBase):
    """A lookup of one mapping, from the variables of the roles."""

    def look_up(self, play: Play, terms: Sequence[Any], outside: Context) -> Values:
        """`outside` is the context of the task, outside the template that calls the lookup."""
        raise NotImplementedError

    def run(self, terms: Sequence[Any], variables: Mapping[str, Any] | None = None, **kwargs: Any) -> list[Values]:
        own_play = Play(variable_reader(self._templar, variables or {}), variables or {})
        play, outside = _shared_play.get((own_play, Context()))
        try:
            if kwargs:
                raise EdgeError(f"This lookup has no option {min(kwargs)}.", "Set the variables of the role.")
            return [self.look_up(play, terms, outside)]
        except EdgeError as error:
            raise AnsibleLookupError(str(error)) from None
        finally:
            for warning in play.warnings:
                warn(warning)


def filtered_entries(feature: Feature, records: Any, settings: Any, related: Any) -> Values:
    try:
        return _entries(feature, plain(records), plain(settings), plain(related) or {})
    except EdgeError as error:
        raise AnsibleFilterError(str(error)) from None


def _entries(feature: Feature, records: Any, settings: Any, related: Any) -> Values:
    if not isinstance(settings, dict) or settings.get("feature") != feature.name:
        remedy = f"Give it lookup('pfkube.edge.settings', '{feature.name}')."
        raise EdgeError(f"The filter {feature.name}_entries needs its feature's settings.", remedy)
    records = {**_gathered(related), **checked_records(records)}
    # Taken as empty, a missing list would remove all that came from it.
    if missing := feature.unmet_needs(records, settings):
        remedy = "Give it each source that the settings choose, and the result of pfkube.edge.related_records."
        raise EdgeError(f"The filter {feature.name}_entries lacks the records {', '.join(missing)}.", remedy)
    part, warnings = feature.build(records, settings)
    for warning in warnings:
        warn(warning)
    return part


def checked_records(given: Any) -> Values:
    """A misspelt source would be read again, and so without the step that was meant for it."""
    for name, records in _gathered(given).items():
        if name not in SOURCES:
            raise EdgeError(f"The records have no source {shown(name)}; {suggest(str(name), SOURCES)}")
        for record in records:
            if missing := sorted(SOURCES[name].keys.difference(record if isinstance(record, dict) else ())):
                remedy = "Start from a record that its lookup gives."
                raise EdgeError(f"One of the records of {name} lacks the key {missing[0]}.", remedy)
    return dict(given)


def _gathered(given: Any) -> Values:
    """Refuses what `lookup` gives in place of a list: a lone record, or text."""

    def is_gathered(value: Any) -> bool:
        return isinstance(value, list) or (isinstance(value, dict) and "kind" not in value)

    if not isinstance(given, dict) or not all(map(is_gathered, given.values())):
        raise EdgeError("The records must be a mapping from each source to a list.", "Call its lookup with query.")
    return given
