# SPDX-License-Identifier: GPL-3.0-or-later
"""A live API server as a reader of objects: discovery and paging."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....module_utils._model.marker import UNKNOWN_CLUSTER
from ....module_utils._schema.errors import EdgeError
from ....module_utils._schema.tree import dig
from ..kinds import ApiKind, Raw
from ..names import as_text, identity
from ..pausing import is_paused_object
from ..place import Place
from ..reader import Forbidden, Reader
from .transport import StatusError, Transport

PAGE_SIZE = 500
MAX_PAGES = 2000
LIST_ATTEMPTS = 3


class Listing(NamedTuple):
    objects: list[Raw]
    path: str
    # Where a watch goes on from.
    resource_version: str


class ClusterReader(Reader):
    def __init__(self, transport: Transport) -> None:
        super().__init__(f"the cluster at {transport.url}")
        self._transport = transport
        self._discovery: dict[str, Place] = {}
        self._namespaces: dict[str, Raw | None] = {}
        self._discovery_is_complete = False

    def cluster_id(self) -> str:
        return as_text(dig(self._namespace("kube-system"), "metadata/uid")) or UNKNOWN_CLUSTER

    def is_paused(self) -> bool:
        return is_paused_object(self._namespace("kube-system"))

    def _lacks_namespace(self, name: str) -> bool:
        return self._namespace(name) is None

    def _namespace(self, name: str) -> Raw | None:
        """None if there is no such namespace, and empty if the account may not see it."""
        if name not in self._namespaces:
            try:
                self._namespaces[name] = self._transport.get(
                    f"/api/v1/namespaces/{name}", "Namespace", f"get the namespace {name}"
                )
            except Forbidden:
                self._namespaces[name] = {}
            except StatusError as error:
                if error.status != 404:
                    raise
                self._namespaces[name] = None
        return self._namespaces[name]

    def get(self, kind: ApiKind, namespace: str, name: str) -> Raw | None:
        path = f"{kind.path(namespace)}/{name}"
        try:
            return self._transport.get(path, kind.name, f"get {kind.plural} in the namespace {namespace}")
        except StatusError as error:
            if error.status != 404:
                raise
        return None

    def _read(self, kind: ApiKind, namespace: str, label_selector: str) -> list[Raw]:
        listing = self.listing(kind, namespace, label_selector)
        return listing.objects if listing else []

    def listing(self, kind: ApiKind, namespace: str, label_selector: str) -> Listing | None:
        """None if the kind's CRD is not installed."""
        version = kind.version or self._served_version(kind)
        if not version:
            return None
        action = f"list {kind.plural}"
        if namespace:
            action += f" in the namespace {namespace}"
        elif kind.namespaced:
            action += " in all namespaces"
        for _attempt in range(LIST_ATTEMPTS):
            try:
                return self._pages(kind.path(namespace, version), kind, label_selector, action)
            except StatusError as error:
                # The token in a 410 would go on from another snapshot and could miss objects, so start again.
                if error.status != 410:
                    raise
        raise self._incomplete(action, f"the list expired {LIST_ATTEMPTS} times before its last page (410)")

    def patch(self, path: str, steps: Sequence[Raw], action: str) -> None:
        self._transport.write("PATCH", path, steps, action, "application/json-patch+json")

    def save(self, kind: ApiKind, raw: Raw) -> None:
        """Creates the object, or with a resource version replaces it. A status of 409 means that another was first."""
        namespace, name = identity(kind, raw)
        path, where = kind.path(namespace), f"{kind.plural} in the namespace {namespace}"
        if dig(raw, "metadata/resourceVersion"):
            self._transport.write("PUT", f"{path}/{name}", raw, f"update {where}")
        else:
            self._transport.write("POST", path, raw, f"create {where}")

    def apply(self, kind: ApiKind, raw: Raw) -> None:
        """Creates or overwrites the object."""
        namespace, name = identity(kind, raw)
        path = f"{kind.path(namespace)}/{name}?fieldManager=pfkube.edge&force=true"
        action = f"patch {kind.plural} in the namespace {namespace}"
        self._transport.write("PATCH", path, raw, action, "application/apply-patch+yaml")

    def events(
        self, kind: ApiKind, path: str, label_selector: str, since: str, seconds: int
    ) -> Iterator[tuple[str, Raw]]:
        """What happens to a listing's objects after the resource version `since`."""
        query = {"resourceVersion": since, "allowWatchBookmarks": "true", "labelSelector": label_selector}
        return self._transport.watch(path, kind.name, f"watch {kind.plural}", query, seconds)

    def _pages(self, path: str, kind: ApiKind, label_selector: str, action: str) -> Listing:
        query = {"limit": str(PAGE_SIZE), **({"labelSelector": label_selector} if label_selector else {})}
        found: list[Raw] = []
        for _page in range(MAX_PAGES):
            page = self._transport.get(path, f"{kind.name}List", action, query)
            items = [] if page.get("items") is None else page["items"]
            if "items" not in page or not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
                raise self._incomplete(action, "a page has no list of objects")
            for item in items:
                # Often half of an object's size, and never used.
                if isinstance(item.get("metadata"), dict):
                    item["metadata"].pop("managedFields", None)
            found += items
            token = as_text(dig(page, "metadata/continue"))
            if not token:
                return Listing(found, path, as_text(dig(page, "metadata/resourceVersion")) or "")
            if token == query.get("continue"):
                raise self._incomplete(action, "the server sends the same page again and again")
            query["continue"] = token
        raise self._incomplete(action, f"the list has more than {MAX_PAGES} pages")

    def _served_version(self, kind: ApiKind) -> str | None:
        """The most preferred version that has this kind. None if its CRD is not installed."""
        version = self._discovered_version(kind)
        if version or self._discovery_is_complete:
            return version
        # A server that is starting answers before it knows its CRDs, which would read as "delete every route".
        if not self._transport.is_ready():
            raise self._incomplete(f"list {kind.plural}", "the server is not ready, and may not know its CRDs yet")
        self._discovery, self._discovery_is_complete = {}, True
        return self._discovered_version(kind)

    def _discovered_version(self, kind: ApiKind) -> str | None:
        # A 404 for the group alone could come from any web server. The list of groups is positive evidence.
        for group in self._discover("/apis", "APIGroupList")["groups"].each():
            if group["name"].text() != kind.group:
                continue
            for entry in group["versions"].each():
                version = entry["version"].text()
                resources = self._discover(f"/apis/{kind.group}/{version}", "APIResourceList")["resources"]
                if any(resource["name"].text() == kind.plural for resource in resources.each()):
                    return version
        return None

    def _discover(self, path: str, kind: str) -> Place:
        if path not in self._discovery:
            self._discovery[path] = Place(self._transport.get(path, kind, f"get {path}"))
        return self._discovery[path]

    def _incomplete(self, action: str, cause: str) -> EdgeError:
        return EdgeError(
            f"Could not {action} of {self.description}: {cause}.",
            "A partial list is never used. Check the API server and any proxy before it, then run again.",
        )
