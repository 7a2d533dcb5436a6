"""Real Traefik as the lab cluster's ingress controller, and applications to put behind it."""

import contextlib
import http.client
import json
import socket
import ssl
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from tests.lab import network, serving
from tests.lab.crds import crd
from tests.lab.host import Daemon, kube_program, system_program, wait_for

GRPC_SERVICE, GRPC_METHOD = "lab.Echo", "Say"
_API_PORT = 8080
_OWN_KINDS = (
    *("IngressRoute", "IngressRouteTCP", "IngressRouteUDP", "Middleware", "MiddlewareTCP"),
    *("ServersTransport", "ServersTransportTCP", "TLSOption", "TLSStore", "TraefikService"),
)


class Traefik:
    """Serves the Ingresses of one class on ports 80 and 443 of an address, which it writes into their status.

    As with its Helm chart, each Ingress is served on both. Its Service is `traefik/<class>`.
    """

    def __init__(self, cluster, address, ingress_class="traefik", proxy_protocol=False, own_routes=False):
        self.address, self.ingress_class, self.service = address, ingress_class, f"traefik/{ingress_class}"
        program = kube_program("traefik")
        cluster.apply(*self._manifests())
        options = {
            "global.checkNewVersion": "false",
            "global.sendAnonymousUsage": "false",
            "api.insecure": "true",
            "entryPoints.traefik.address": f"{address}:{_API_PORT}",
            "entryPoints.web.address": f"{address}:80",
            "entryPoints.websecure.address": f"{address}:443",
            "entryPoints.websecure.http.tls": "true",
            "providers.providersThrottleDuration": "50ms",
            "providers.kubernetesIngress.ingressClass": ingress_class,
            "providers.kubernetesIngress.ingressEndpoint.ip": address,
        }
        if own_routes:
            cluster.apply(*(crd(kind, ("v1alpha1",), "traefik.io") for kind in _OWN_KINDS))
            options["providers.kubernetesCRD"] = "true"
        for entry_point in ("web", "websecure") if proxy_protocol else ():
            options[f"entryPoints.{entry_point}.proxyProtocol.trustedIPs"] = "192.0.2.1,192.0.2.2"
        # With an empty environment it cannot take the machine's own cluster for the lab's.
        command = [system_program("env"), "-i", f"KUBECONFIG={cluster.kubeconfig}", program]
        with contextlib.ExitStack() as cleanup:
            log = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "traefik.log")
            self._daemon = Daemon([*command, *(f"--{key}={value}" for key, value in options.items())], log)
            cleanup.callback(self._daemon.stop)
            self._daemon.wait_until(self._routers)
            self._cleanup = cleanup.pop_all()

    def _manifests(self):
        ports = [{"name": "web", "port": 80}, {"name": "websecure", "port": 443}]
        yield {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "IngressClass",
            "metadata": {"name": self.ingress_class},
            "spec": {"controller": "traefik.io/ingress-controller"},
        }
        yield {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"name": self.ingress_class, "namespace": "traefik"},
            "spec": {"type": "LoadBalancer", "ports": ports},
            "status": {"loadBalancer": {"ingress": [{"ip": self.address}]}},
        }

    def _routers(self):
        with contextlib.closing(http.client.HTTPConnection(self.address, _API_PORT, timeout=10)) as connection:
            try:
                connection.request("GET", "/api/http/routers")
                response = connection.getresponse()
                return json.load(response) if response.status == 200 else []
            except OSError:
                return []

    def wait_for_hosts(self, *hosts):
        def has_all():
            rules = " ".join(router["rule"] for router in self._routers() if router["status"] == "enabled")
            return all(host in rules for host in hosts)

        wait_for(has_all, 30)

    def stop(self):
        self._cleanup.close()


def behind_ingress(application, namespace="shop"):
    """The Service, with port 80, and the EndpointSlice that lead to an HttpBackend or an application of this file."""
    name = application.name
    is_grpc = isinstance(application, GrpcApplication)
    annotations = {"traefik.ingress.kubernetes.io/service.serversscheme": "h2c"} if is_grpc else {}
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, "namespace": namespace, "annotations": annotations},
        "spec": {"ports": [{"name": "app", "port": 80, "targetPort": application.port}]},
    }
    endpoints = {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "namespace": namespace, "labels": {"kubernetes.io/service-name": name}},
        "addressType": "IPv4",
        "ports": [{"name": "app", "port": application.port}],
        "endpoints": [{"addresses": [application.address], "conditions": {"ready": True, "serving": True}}],
    }
    return [service, endpoints]


class WebSocketApplication:
    """Answers each message with its name and the message. It sends no pings, so a quiet connection is idle."""

    def __init__(self, name, address, port):
        network.enter()
        self.name, self.address, self.port = name, address, port
        self._server = serve(self._echo, sock=serving.listen(address, port), ping_interval=None)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _echo(self, connection):
        with contextlib.suppress(ConnectionClosed):
            for message in connection:
                connection.send(f"{self.name}: {message}")

    def stop(self):
        self._server.shutdown()


class GrpcApplication:
    """A gRPC server without TLS, whose one method answers with its name and the request's bytes."""

    def __init__(self, name, address, port):
        network.enter()
        self.name, self.address, self.port = name, address, port
        method = grpc.unary_unary_rpc_method_handler(lambda request, context: f"{name}: ".encode() + request)
        handler = grpc.method_handlers_generic_handler(GRPC_SERVICE, {GRPC_METHOD: method})
        self._server = grpc.server(ThreadPoolExecutor(max_workers=1), [handler])
        self._server.add_insecure_port(f"{address}:{port}")
        self._server.start()

    def stop(self):
        self._server.stop(None).wait()


def call_grpc(address, port, host, message, ca=None):
    """One call on a new channel. With the PEM text of a CA it uses TLS, and verifies the host."""
    target, options = (
        f"ipv4:{address}:{port}",
        [("grpc.default_authority", host), ("grpc.use_local_subchannel_pool", 1)],
    )
    if ca:
        options.append(("grpc.ssl_target_name_override", host))
        channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(ca.encode()), options)
    else:
        channel = grpc.insecure_channel(target, options)
    with channel:
        return channel.unary_unary(f"/{GRPC_SERVICE}/{GRPC_METHOD}")(message.encode(), timeout=10).decode()


@contextlib.contextmanager
def websocket(address, port, host, ca=None):
    """An open connection, with `send` and `recv`, that sends no pings. `ca` is as for `call_grpc`."""
    context = ssl.create_default_context(cadata=ca) if ca else None
    with (
        socket.create_connection((address, port), timeout=10) as channel,
        connect(f"{'wss' if ca else 'ws'}://{host}/", sock=channel, ssl=context, ping_interval=None) as connection,
    ):
        yield connection
