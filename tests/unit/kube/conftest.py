"""A scripted API server on loopback, for the faults that a real one will not produce on demand."""

import datetime
import ipaddress
import json
import socket
import ssl
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certified(folder, name, issuer=None, is_ca=False):
    """Without an issuer, it is self-signed."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("api.example.com")]
    signer = issuer or SimpleNamespace(subject=subject, private=key)
    certificate = (
        x509.CertificateBuilder(signer.subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(is_ca, None), critical=True)
        .sign(signer.private, hashes.SHA256())
    )
    pair = SimpleNamespace(cert=folder / f"{name}.crt", key=folder / f"{name}.key", subject=subject, private=key)
    pem = serialization.Encoding.PEM
    pair.cert.write_bytes(certificate.public_bytes(pem))
    pair.key.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return pair


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    socket.close(handler.connection.detach())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        # Google Cloud's kubectl asks this first, to choose among its versions.
        if url.path == "/version":
            self.send_error(404)
            return
        peer = isinstance(self.connection, ssl.SSLSocket) and self.connection.getpeercert()
        client = peer["subject"][0][0][1] if peer else None
        request = SimpleNamespace(path=url.path, query=dict(parse_qsl(url.query)), headers=self.headers, client=client)
        self.server.requests.append(request)
        reply = self.server.replies.pop(0)
        if callable(reply):
            reply(self)
            return
        status, body, headers = (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def do_POST(self):
        self.server.posted = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.do_GET()

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    # How many connections to close before TLS.
    drops = 0

    def get_request(self):
        connection, address = super().get_request()
        if self.drops:
            self.drops -= 1
            connection.close()
            raise ConnectionAbortedError
        connection.settimeout(5)
        return self.tls.wrap_socket(connection, server_side=True), address


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    return SimpleNamespace(**{name: certified(folder, name) for name in ("server", "client", "stranger")})


@pytest.fixture
def api(pki):
    """Answers with `replies` in turn, each a body, (status, body[, headers]) or a function, and keeps `requests`."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(pki.server.cert, pki.server.key)
        server.tls.load_verify_locations(pki.client.cert)
        server.tls.verify_mode = ssl.CERT_OPTIONAL
        server.url = f"https://127.0.0.1:{server.server_port}"
        server.replies, server.requests = [], []
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
