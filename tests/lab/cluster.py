"""A cluster with an API server and no controllers, and the means to fill and empty it."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

from tests.lab.control_plane import ApiServer, ControlPlane
from tests.lab.host import LabError, wait_for

# What the API server makes for itself, in part after it reports that it is ready.
SERVER_KEYS = (
    "/registry/apiregistration.k8s.io/",
    "/registry/configmaps/kube-system/extension-apiserver-authentication",
    "/registry/configmaps/kube-system/kube-apiserver-",
    "/registry/leases/kube-system/apiserver-",
    "/registry/ranges/",
)
WORKERS = 4


class ApiError(LabError):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text}")
        self.status = status


class Cluster:
    """Use it as a context manager."""

    def __init__(self, port=6443):
        with contextlib.ExitStack() as cleanup:
            self.plane = cleanup.enter_context(ControlPlane())
            self.server = ApiServer(self.plane, port=port).wait_until_ready()
            self.url, self.ca_path = self.server.url, self.plane.ca_path
            self.token = self.token_for("admin")
            self.kubeconfig = self.kubeconfig_for("admin")
            self._resources = {}
            self._idle_connections = []
            cleanup.callback(self._close_connections)
            wait_for(lambda: self._find("/api/v1/namespaces/default/services/kubernetes"), 60)
            for namespace in ("kube-system", "kube-public", "kube-node-lease"):
                wait_for(lambda name=namespace: self._find(f"/api/v1/namespaces/{name}"), 60)
            self._own_keys = self.plane.etcd.keys()
            self._cleanup = cleanup.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._cleanup.close()

    def token_for(self, user):
        """Only "admin" has rights. "nobody", "reader" and "writer" have those that a test binds to them."""
        return self.plane.tokens[user]

    def kubeconfig_for(self, user):
        return self.plane.kubeconfig(self.url, user)

    def restart(self):
        self.server.stop()
        self._close_connections()
        self.server.start()
        self.server.wait_until_ready()

    def _close_connections(self):
        while self._idle_connections:
            self._idle_connections.pop().close()

    def request(self, method, path, body=None):
        """Returns the decoded reply, or raises ApiError. PATCH is a merge patch."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        payload = None if body is None else json.dumps(body).encode()
        while True:
            try:
                connection, is_reused = self._idle_connections.pop(), True
            except IndexError:
                connection, is_reused = self.server.connect(), False
            try:
                connection.request(method, path, payload, headers)
                response = connection.getresponse()
                break
            except OSError:
                connection.close()
                if not is_reused:  # The server closes connections that stay idle.
                    raise
        text = response.read().decode()
        self._idle_connections.append(connection)
        if response.status >= 400:
            raise ApiError(response.status, text)
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text

    def _find(self, path):
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def _collection(self, manifest):
        version, kind = manifest["apiVersion"], manifest["kind"]
        root = f"/apis/{version}" if "/" in version else f"/api/{version}"

        def discover():
            listed = (self._find(root) or {}).get("resources", [])
            return next((entry for entry in listed if entry["kind"] == kind and "/" not in entry["name"]), None)

        if (version, kind) not in self._resources:
            # A new custom resource takes a moment to appear.
            self._resources[version, kind] = wait_for(discover)
        resource = self._resources[version, kind]
        namespace = f"/namespaces/{manifest['metadata'].get('namespace', 'default')}" if resource["namespaced"] else ""
        return f"{root}{namespace}/{resource['name']}"

    def _put(self, manifest):
        collection = self._collection(manifest)
        path = f"{collection}/{manifest['metadata']['name']}"
        try:
            stored = self.request("POST", collection, manifest)
        except ApiError as error:
            # A Service that exists already fails on its own node port, before its name is looked at.
            existing = self._find(path) if error.status in (409, 422) else None
            if not existing:
                raise
            version = existing["metadata"]["resourceVersion"]
            stored = self.request(
                "PUT", path, {**manifest, "metadata": {**manifest["metadata"], "resourceVersion": version}}
            )
        if manifest["kind"] == "CustomResourceDefinition":
            wait_for(lambda: self._is_established(path))
        elif "status" in manifest and stored.get("status") != manifest["status"]:
            stored = self._put_status(path, stored, manifest["status"])
        return stored

    def _put_status(self, path, stored, status):
        try:
            return self.request("PUT", f"{path}/status", {**stored, "status": status})
        except ApiError as error:
            if error.status != 409:
                raise
        # A running controller has written its own first.
        return self.request("PUT", f"{path}/status", {**self.request("GET", path), "status": status})

    def _is_established(self, path):
        conditions = self.request("GET", path)["status"].get("conditions") or []
        return any(entry["type"] == "Established" and entry["status"] == "True" for entry in conditions)

    def apply(self, *manifests):
        """Creates or replaces the objects, with their status and namespaces. Returns them as stored, in order."""
        for name in {manifest["metadata"].get("namespace") for manifest in manifests} - {None}:
            if not self._find(f"/api/v1/namespaces/{name}"):
                self._put({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        first = [n for n, manifest in enumerate(manifests) if manifest["kind"] == "CustomResourceDefinition"]
        rest = sorted(set(range(len(manifests))) - set(first))
        stored = {}
        # A few objects are made one by one, so that their ages follow their order.
        with ThreadPoolExecutor(WORKERS if len(manifests) > 20 else 1) as pool:
            for batch in (first, rest):
                stored.update(zip(batch, pool.map(self._put, [manifests[n] for n in batch]), strict=True))
        return [stored[n] for n in range(len(manifests))]

    def delete(self, manifest):
        self.request("DELETE", f"{self._collection(manifest)}/{manifest['metadata']['name']}")

    def _added_keys(self):
        return {key for key in self.plane.etcd.keys() - self._own_keys if not key.startswith(SERVER_KEYS)}

    def empty(self):
        """Removes every object made since the start, by whatever client."""
        if self.server.process.poll() is not None:
            self.restart()
        added = self._added_keys()
        if not added:
            return
        # Services go through the API, which frees their ports and addresses.
        services = [key.split("/")[-2:] for key in added if key.startswith("/registry/services/specs/")]
        with ThreadPoolExecutor(WORKERS) as pool:
            paths = [f"/api/v1/namespaces/{namespace}/services/{name}" for namespace, name in services]
            list(pool.map(self._delete_despite_finalizers, paths))
        # The rest goes straight from etcd: with no controllers, namespaces and finalizers would stay for ever.
        self.plane.etcd.delete(self._added_keys())
        for key in added:
            if key.startswith("/registry/apiextensions.k8s.io/"):
                self._wait_until_unserved(*key.rpartition("/")[2].split(".", 1))
        self._resources.clear()

    def _delete_despite_finalizers(self, path):
        if self.request("DELETE", path).get("metadata", {}).get("finalizers"):
            self.request("PATCH", path, {"metadata": {"finalizers": None}})

    def _wait_until_unserved(self, plural, group):
        for version in (self._find(f"/apis/{group}") or {}).get("versions", []):
            wait_for(lambda root=version["groupVersion"]: not self._find(f"/apis/{root}/{plural}"))
