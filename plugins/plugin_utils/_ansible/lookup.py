# SPDX-License-Identifier: GPL-3.0-or-later
"""What the lookups share: options in, records out, AnsibleLookupError on failure."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import fields
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.values import shown
from .._gather.play import locate
from .._kube.access import Access, as_boolean
from .._kube.opening import open_reader
from .._kube.reader import Reader
from .._kube.selection import Selection
from .._kube.sources.record import Record
from .._kube.sources.registry import SOURCES
from .._variables.sync import SHARED
from .._variables.table import read_variables
from .plain import plain

_MAX_WARNINGS = 10
_ACCESS = [field.name for field in fields(Access)]
_VARIABLES = ("kubeconfig", "context", "manifests", "in_cluster")
# A cluster that the call names comes before one that the inventory names. These variables still apply beside it.
_COMPATIBLE = {"host": (), "in_cluster": (), "kubeconfig": ("context",), "context": ("kubeconfig",), "manifests": ()}

# Set while a role's task evaluates its variables, so that its lookups share one read of the role's cluster.
shared_reader: ContextVar[Callable[[], Reader] | None] = ContextVar("shared_reader", default=None)


class RecordLookup(LookupBase):
    """Gives the records of the registered source whose `lookup` is the name of the subclass's file."""

    def run(self, terms: Sequence[object], variables: Mapping[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        name = type(self).__module__.rpartition(".")[2]
        (source,) = (source for source in SOURCES.values() if source.lookup == name)
        try:
            if terms:
                raise EdgeError("This lookup takes named options only, such as label_selector='tier=edge'.")
            given = _settled(kwargs)
            open_shared = shared_reader.get() if given.keys().isdisjoint(_COMPATIBLE) else None
            if open_shared and (unusable := sorted(given.keys() & _ACCESS)):
                raise EdgeError(
                    f"The lookups of config_from share one read of the cluster, so {unusable[0]} cannot differ.",
                    "Set it with the pfsense_* variables or the environment.",
                )
            variables = {} if open_shared else variables or {}
            options = self._read_options(variables, given)
            # Ansible ignores a misspelt option, and the lookup would then return too much.
            if unknown := sorted(kwargs.keys() - options.keys()):
                raise EdgeError(
                    f"This lookup has no option {unknown[0]}. Its options are {', '.join(sorted(options))}."
                )
            search = _compile(options["query"]) if options["query"] else None
            selection = Selection(
                options.get("namespaces", ()), options["label_selector"] or "", options["field_selector"] or ""
            )
            if open_shared:
                # The role reports malformed objects as skips.
                records = source.read(open_shared(), selection)
            else:
                access = Access(**{option: options[option] for option in _ACCESS})
                records = source.read(open_reader(access, os.environ), selection)
                _warn_of_problems(records)
            return search(records) if search else records
        except EdgeError as error:
            raise AnsibleLookupError(str(error)) from None

    def _read_options(self, variables: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        self.set_options(direct={**_settled(self._from_variables(variables, given)), **given})
        options: dict[str, Any] = dict(self.get_options())
        for name in options.keys() & {"manifests", "namespaces"}:
            options[name] = tuple(text for item in options[name] or () if (text := str(item).strip()))
        options["manifests"] = tuple(self._locate(path, variables) for path in options["manifests"])
        return options

    def _from_variables(self, variables: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """The options that the variables set, read as pfsense_sync reads them. Ansible would not template them."""

        def variable(name: str) -> Any:
            return plain(self._templar.template(variables[name])) if name in variables else None

        def located(path: str) -> str:
            place = locate(path, variable)
            return place if os.path.exists(place) else path

        options = next((kept for option, kept in _COMPATIBLE.items() if given.get(option)), _VARIABLES)
        names = {"pfsense_cluster_timeout", *(f"pfsense_{option}" for option in options if option not in given)}
        shared = read_variables(lambda name: variable(name) if name in names else None, "pfsense", SHARED)
        kubeconfigs = shared["kubeconfig"].split(os.pathsep) if shared["kubeconfig"] else []
        return {
            "kubeconfig": os.pathsep.join(located(path) for path in kubeconfigs if path),
            "context": shared["context"],
            "manifests": [located(path) for path in shared["manifests"]],
            "in_cluster": shared["in_cluster"],
            "timeout": shared["cluster_timeout"],
        }

    def _locate(self, path: str, variables: Mapping[str, Any]) -> str:
        """The current folder comes first, because a playbook that runs by collection name lives elsewhere."""
        if os.path.isabs(path) or os.path.exists(os.path.expanduser(path)):
            return path
        return str(self.find_file_in_search_path(variables, "files", path, ignore_missing=True) or path)


def _settled(values: Mapping[str, Any]) -> dict[str, Any]:
    """Without empty strings, and with strict booleans: Ansible would read a misspelt "true" as false."""
    return {
        name: as_boolean(value, name) if name in ("in_cluster", "validate_certs") else value
        for name, value in values.items()
        if value is not None and value != ""
    }


def _compile(expression: str) -> Callable[[list[Record]], list[Any]]:
    try:
        import jmespath
        from jmespath.exceptions import JMESPathError
    except ImportError:
        raise EdgeError(
            "The query option needs the Python package jmespath. "
            "Install it for the Python that runs Ansible: pip install jmespath"
        ) from None
    try:
        compiled = jmespath.compile(expression)
    except JMESPathError as error:
        raise EdgeError(f"The query {shown(expression)} is not valid JMESPath. Correct it: {error}") from None

    def search(records: list[Record]) -> list[Any]:
        try:
            result = compiled.search(records)
        except (ValueError, TypeError) as error:
            raise EdgeError(f"The query {shown(expression)} does not fit the records. Correct it: {error}") from None
        if isinstance(result, list):
            return result
        return [] if result is None else [result]

    return search


def _warn_of_problems(records: Sequence[Record]) -> None:
    faulty = [record for record in records if record["problems"]]
    for record in faulty[:_MAX_WARNINGS]:
        Display().warning(f"{shown(record['source'])} is malformed: {'; '.join(record['problems'][:3])}")
    if len(faulty) > _MAX_WARNINGS:
        Display().warning(f"{len(faulty) - _MAX_WARNINGS} more objects are malformed. See the records' problems.")
