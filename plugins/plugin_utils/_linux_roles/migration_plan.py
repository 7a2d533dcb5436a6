# SPDX-License-Identifier: GPL-3.0-or-later
"""What no single host can decide: which migration a run is, and whether every node can use a path."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ...module_utils._linux import urls
from ...module_utils._linux.migration import history
from ...module_utils._linux.migration.history import Migration
from ...module_utils._linux.migration.survey import Client

_UNCHECKED = "apiserver_endpoint_unchecked_nodes"


@dataclass
class Answers:
    """What the hosts said to one step, the control plane first. `silent` are the inventory's other nodes."""

    by_host: Mapping[str, Mapping[str, Any]]
    silent: Sequence[str]

    @property
    def spokesman(self) -> str:
        """The first host that could read the cluster."""
        return next((host for host, answer in self.by_host.items() if "running_nodes" in answer), "")

    def files(self, host: str) -> list[Client]:
        return [Client(**each) for each in self.by_host[host]["files"]]

    @property
    def objects(self) -> list[Client]:
        return [Client(**each) for each in self.by_host[self.spokesman]["objects"]] if self.spokesman else []

    @property
    def clients(self) -> list[Client]:
        return [*(client for host in self.by_host for client in self.files(host)), *self.objects]

    @property
    def history(self) -> list[Migration]:
        answers = reversed(list(self.by_host.values()))
        return history.merged(each for answer in answers for each in history.parse(answer["migrations"]))

    @property
    def unasked_nodes(self) -> list[str]:
        """The cluster's running nodes for which no host answered."""
        asked = {answer["node"] for answer in self.by_host.values()}
        running = self.by_host[self.spokesman]["running_nodes"] if self.spokesman else []
        return [node for node in running if node not in asked]


@dataclass
class Plan:
    """Made once, and kept in a variable for the steps."""

    # The migration under way, or those to undo.
    migrations: list[dict[str, Any]] = field(default_factory=list)
    # Whether the clients' present URLs are the ones that its rollback will restore.
    begins: bool = False
    # Then it goes on record before any check: if one fails, a rollback must not undo the migration before.
    follows_another: bool = False
    # The URLs that every node tries before pods move, and whether each is worth waiting for.
    paths: dict[str, bool] = field(default_factory=dict)
    # The host for the steps that run once.
    spokesman: str = ""
    refusal: str = ""


def _shared(migrations: Iterable[Migration]) -> list[dict[str, Any]]:
    return [asdict(replace(each, files={})) for each in migrations]


def _pods_urls(survey: Answers) -> dict[str, str]:
    return {client.name: client.url for client in survey.objects if client.for_pods and client.url}


def plan_migration(survey: Answers, url: str, switch_loopback: bool, unchecked: Sequence[str]) -> Plan:
    known, edited = survey.history, [client for client in survey.clients if client.edited]
    moving = [client.url or "" for client in edited if client.moves and not urls.same(client.url or "", url)]
    migration = history.towards(known, url, switch_loopback)
    resumes = bool(known) and migration.identity == known[-1].identity
    # Leaving the local proxy after a finished migration is one of its own.
    if resumes and moving and not known[-1].switch_loopback and all(each and urls.is_loopback(each) for each in moving):
        migration, resumes = history.following(known, url, switch_loopback), False
    arrived = any(urls.same(client.url or "", url) for client in edited)
    plan = Plan(
        _shared([migration]),
        begins=bool(moving or survey.silent) and not (resumes and arrived),
        follows_another=any(each.identity != migration.identity for each in known),
        paths={**dict.fromkeys(_pods_urls(survey).values(), False), url: True},
        spokesman=survey.spokesman,
    )
    strangers = [node for node in survey.unasked_nodes if node not in unchecked]
    if moving and strangers and not survey.silent:
        plan.refusal = (
            f"The cluster has nodes that the inventory lacks: {', '.join(strangers)}. Their pods would get a path that "
            f"was not tried there. Add them to the inventory, or list them in {_UNCHECKED}."
        )
    return plan


def plan_rollback(survey: Answers, number: int | None) -> Plan:
    undone, present = history.to_undo(survey.history, number), _pods_urls(survey)
    ways_back = [
        history.origin(undone, name) or history.previous_endpoint(undone)
        for name, url in present.items()
        if history.is_abandoned(undone, url)
    ]
    # Pods may have yet to follow an object that an earlier rollback has restored.
    restored = [url for url in present.values() if not history.is_abandoned(undone, url)]
    paths = {**dict.fromkeys(restored, False), **dict.fromkeys(filter(None, ways_back), True)}
    return Plan(_shared(undone), paths=paths, spokesman=survey.spokesman)


def obstacles(trials: Answers, paths: Iterable[str], unchecked: Sequence[str]) -> dict[str, str]:
    """For each URL, why pods must not get it, or nothing."""
    return {url: _obstacle(trials, url, unchecked) for url in paths}


def _obstacle(trials: Answers, url: str, unchecked: Sequence[str]) -> str:
    failed = {
        host: answer["obstacles"][url]
        for host, answer in trials.by_host.items()
        if answer["obstacles"][url] and host not in unchecked and answer["node"] not in unchecked
    }
    if failed:
        return f"{url} does not work from {', '.join(failed)}: {next(iter(failed.values()))}"
    # A host that is down will reach a shared path as the others do. What it has on localhost, nobody can tell.
    untried = dict.fromkeys([*trials.unasked_nodes, *(trials.silent if urls.is_loopback(url) else [])])
    names = ", ".join(name for name in untried if name not in unchecked)
    return names and f"{url} was not tried from {names}, which the run must include unless {_UNCHECKED} lists it."


def router_urls(trials: Answers) -> list[str]:
    """What kube-router's kubeconfigs name, if a migration has ever changed one."""
    answers = trials.by_host.values()
    if not any(answer["router_switched"] for answer in answers):
        return []
    return sorted({answer["router_url"] for answer in answers} - {""})
