# SPDX-License-Identifier: GPL-3.0-or-later
"""What the lookups share: options in, records out, AnsibleLookupError on failure."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ...module_utils._schema.errors import EdgeError
from ...module_utils._schema.values import shown
from .._kube.access import as_boolean
from .._kube.opening import Access, Reader, Selection, open_reader
from .._kube.sources.record import Record

_MAX_WARNINGS = 10
_VARIABLES = ("kubeconfig", "context", "manifests", "in_cluster")
# A source that the call names comes before one that the inventory names. These variables still apply beside it.
_COMPATIBLE = {"host": (), "in_cluster": (), "kubeconfig": ("context",), "context": ("kubeconfig",), "manifests": ()}


class RecordLookup(LookupBase):
    def read(self, source: Reader, selection: Selection) -> Sequence[Record]:
        raise NotImplementedError

    def run(self, terms: Sequence[object], variables: Mapping[str, Any] | None = None, **kwargs: Any) -> list[Any]:
        try:
            if terms:
                raise EdgeError("This lookup takes named options only, such as label_selector='tier=edge'.")
            options = self._read_options(variables or {}, kwargs)
            search = _compile(options["query"]) if options["query"] else None
            access = Access(**{field.name: options[field.name] for field in fields(Access)})
            selection = Selection(
                options.get("namespaces", ()), options["label_selector"] or "", options["field_selector"] or ""
            )
            records = list(self.read(open_reader(access, os.environ), selection))
            _warn_of_problems(records)
            return search(records) if search else records
        except EdgeError as error:
            raise AnsibleLookupError(str(error)) from None

    def _read_options(self, variables: Mapping[str, Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
        given = _settled(arguments)
        names = next((kept for name, kept in _COMPATIBLE.items() if given.get(name)), _VARIABLES)
        # Ansible would hand these over untemplated.
        templated = {
            name: self._templar.template(variables[f"pfsense_{name}"])
            for name in names
            if f"pfsense_{name}" in variables and name not in given
        }
        self.set_options(
            var_options={f"pfsense_{name}": value for name, value in _settled(templated).items()}, direct=given
        )
        options: dict[str, Any] = dict(self.get_options())
        # Ansible ignores a misspelt option, and the lookup would then return too much.
        if unknown := sorted(arguments.keys() - options.keys()):
            raise EdgeError(f"This lookup has no option {unknown[0]}. Its options are {', '.join(sorted(options))}.")
        for name in options.keys() & {"manifests", "namespaces"}:
            options[name] = tuple(text for item in options[name] or () if (text := str(item).strip()))
        options["manifests"] = tuple(self._locate(path, variables) for path in options["manifests"])
        return options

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
