# SPDX-License-Identifier: GPL-3.0-or-later
"""The modules' options, and their translation into a request and a target."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._model.catalog import Catalog
from .._model.composite import Composed, Composite
from .._model.kind import Alternatives, Kind
from .._model.marker import OWNER
from .._model.request import STATES, Damping, Request, Skip, TransactionPart
from .._model.target import Target
from .._schema.errors import EdgeError, Refusal
from .._schema.fields import Field, Table, list_of_rows
from .._schema.values import MAPPING, WORDS, Type, choice, matching, number, parse_bool, parse_list
from .._targets.live import LiveTarget
from .._targets.xmlrpc import Login

_LABEL = matching(OWNER.pattern, "up to 63 letters, digits, '.', '_' and '-', such as prod")
# Without no_log, Ansible's checks take a name with "pass" in it for a password.
_ENTRIES = Type({"type": "list", "elements": "dict", "no_log": False}, list)
_SKIPPED = Table(
    Field("source", WORDS),
    Field("name", WORDS),
    Field("cause", choice("pending", "invalid", "conflict", "denied", "ignored", "paused"), default="pending"),
    Field("reason", WORDS, needed=True),
    Field("setting", WORDS),
)
DAMPING = Table(Field("flap_limit", number(0, 20)), Field("flap_window", number(1, 86400)))

CONNECTION_SPEC: dict[str, Any] = {
    "url": {"type": "str"},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "ca_path": {"type": "path"},
    "validate_certs": {"type": "bool"},
    "secondary_url": {"type": "str"},
    "secondary_password": {"type": "str", "no_log": True},
    "timeout": {"type": "int", "default": 200},
    "verify_timeout": {"type": "int", "default": 30},
    "config_file": {"type": "path"},
}
COMMON_SPEC: dict[str, Any] = {
    **CONNECTION_SPEC,
    "owner": {"type": "str", "required": True},
    "scope": {"type": "str", "default": "default"},
    "state": {"type": "str", "choices": list(STATES), "default": "merged"},
    "cluster_id": {"type": "str"},
    "rebind": {"type": "bool", "default": False},
    "strict": {"type": "bool", "default": False},
    "take_over": {"type": "list", "elements": "str", "default": []},
    "allow_mass_delete": {"type": "bool", "default": False},
    "allow_secondary": {"type": "bool", "default": False},
    "allow_unapplied_edits": {"type": "bool", "default": False},
}
INFO_SPEC = {**CONNECTION_SPEC, "owner": {"type": "str"}}


def with_defaults(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: spec.get("default") for name, spec in COMMON_SPEC.items()} | dict(options)


def part_options(catalog: Catalog) -> Table:
    """Those of one item of a transaction's `config`."""
    return Table(
        Field("scope", _LABEL),
        Field("state", choice(*STATES)),
        *(Field(name, _ENTRIES) for name in _lists(catalog)),
        *(Field(name, MAPPING) for name in catalog.steps),
        *(Field(name, _ENTRIES) for name in catalog.composites),
        *(
            Field(composite.settings_name, MAPPING)
            for composite in catalog.composites.values()
            if composite.settings_name
        ),
        Field("skipped", list_of_rows(_SKIPPED)),
        Field("keep_only", MAPPING),
        *([catalog.adoption] if catalog.adoption else []),
        *DAMPING.fields.values(),
    )


def _lists(catalog: Catalog) -> dict[str, Kind | Alternatives]:
    return {**catalog.kinds, **catalog.alternatives}


def _reload_options(catalog: Catalog) -> dict[str, str]:
    """Each with its service."""
    return {service.reload_option: name for name, service in catalog.services.items() if service.reload_option}


def argument_spec(catalog: Catalog, kind: Kind | None) -> dict[str, Any]:
    """For the module of one kind, or with None for `transaction`."""
    options = {**kind.options.spec(), "source": {"type": "str"}} if kind else part_options(catalog).spec()
    config = {"type": "list", "elements": "dict", "options": options}
    reloads = {option: {"type": "bool", "default": False} for option in _reload_options(catalog)}
    if not kind:
        names = {"type": "list", "elements": "str"}
        # The action plugin serves a task with config_from by itself.
        return {**COMMON_SPEC, **reloads, "config": config, "config_from": names, "remove_scopes": names}
    return {**COMMON_SPEC, **reloads, **(DAMPING.spec() if kind.follows else {}), "config": config}


def request_from(params: Mapping[str, Any], catalog: Catalog, kind: Kind | None, check_mode: bool) -> Request:
    state, config = params["state"], params["config"]
    remove_scopes = frozenset(parse_list(params.get("remove_scopes") or []))
    if remove_scopes and config:
        raise EdgeError("config and remove_scopes exclude each other. Use two tasks.")
    if config is None and not remove_scopes and (state != "gathered" or not kind):
        raise EdgeError(f"config is missing. State {state} needs a list, even if it is empty.")
    damping = {option: params.get(option) for option in DAMPING.fields}
    shared = {"scope": params["scope"], "state": state}
    parts = [{kind.name: config or [], **damping}] if kind else config or []
    table = part_options(catalog)
    try:
        return Request(
            catalog,
            owner=Table(Field("owner", _LABEL)).parse({"owner": params["owner"]})["owner"],
            parts=[_part({**table.parse(shared), **table.parse(part)}, catalog) for part in parts],
            cluster_id=params["cluster_id"] or "",
            rebind=params["rebind"],
            strict=params["strict"],
            allow_mass_delete=params["allow_mass_delete"],
            allow_unapplied_edits=params["allow_unapplied_edits"],
            allow_secondary=params["allow_secondary"],
            always_reloaded=frozenset(name for option, name in _reload_options(catalog).items() if params.get(option)),
            remove_scopes=remove_scopes,
            take_over=frozenset(
                form for name in params["take_over"] for form in (name, name.lower().removesuffix("."))
            ),
            check_mode=check_mode,
        )
    except Refusal as error:
        raise EdgeError(f"An option is not valid: {error}.") from None


def _part(options: Mapping[str, Any], catalog: Catalog) -> TransactionPart:
    steps = []
    for name, step in catalog.steps.items():
        if name in options:
            try:
                steps.append((step, step.options.complete(step.options.parse(options[name]))))
            except Refusal as error:
                raise Refusal(f"{name}: {error}") from None
    return TransactionPart(
        scope=options["scope"],
        state=options["state"],
        lists=[(wanted, options[name]) for name, wanted in _lists(catalog).items() if name in options],
        steps=steps,
        composed=[_composed(composite, options) for name, composite in catalog.composites.items() if name in options],
        skipped=[Skip(**_SKIPPED.complete(skip)) for skip in options.get("skipped", [])],
        keep_only={option: parse_list(allowed) for option, allowed in options.get("keep_only", {}).items()},
        adoption=options.get(catalog.adoption.option) if catalog.adoption and options["state"] != "gathered" else None,
        damping=Damping(options.get("flap_limit", 0), options.get("flap_window", Damping.seconds)),
    )


def _composed(composite: Composite, options: Mapping[str, Any]) -> Composed:
    try:
        return Composed(
            composite, composite.settings.parse(options.get(composite.settings_name, {})), options[composite.name]
        )
    except Refusal as error:
        raise Refusal(f"{composite.settings_name}: {error}") from None


def targets_from(
    params: Mapping[str, Any], catalog: Catalog, environ: Mapping[str, str]
) -> tuple[Target, Target | None]:
    """The firewall, and its HA secondary if one is given."""
    # The file wins, so that a preview never reaches a firewall that the inventory or the environment names.
    if params["config_file"]:
        # Imported late, so that a live run does not load lxml.
        from .._targets.file import FileTarget

        return FileTarget(params["config_file"], catalog), None
    url = params["url"] or environ.get("PFSENSE_URL")
    password = params["password"] or environ.get("PFSENSE_PASSWORD")
    if not url:
        raise EdgeError(
            "No firewall is given. Set pfsense_url (module option url, or PFSENSE_URL), "
            "or pfsense_config_file (module option config_file) for a config.xml backup."
        )
    if not password:
        raise EdgeError(
            "The firewall's password is missing. Set pfsense_password (module option password, or PFSENSE_PASSWORD)."
        )
    validate_certs = params["validate_certs"]
    if validate_certs is None:
        try:
            validate_certs = not parse_bool(environ.get("PFSENSE_INSECURE") or False)
        except Refusal as error:
            raise EdgeError(f"PFSENSE_INSECURE: {error}.") from None
    ca_paths = (
        [params["ca_path"]] if params["ca_path"] else [environ.get(f"PFSENSE_SSLCA{end}") for end in ("FILE", "PATH")]
    )
    username = params["username"] or environ.get("PFSENSE_USERNAME") or "admin"
    login = Login(url, username, password, tuple(filter(None, ca_paths)), validate_certs, params["timeout"])
    primary = LiveTarget(login, catalog, params["verify_timeout"])
    if not params["secondary_url"]:
        return primary, None
    login = replace(login, url=params["secondary_url"], password=params["secondary_password"] or password)
    return primary, LiveTarget(login, catalog, params["verify_timeout"])
