"""A scripted API server on loopback, for the faults that a real one will not produce on demand."""

import datetime
import ipaddress
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def self_signed(folder, name):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.datetime.now(datetime.timezone.utc), datetime.timedelta(days=1)
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("api.example.com")]
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    pair = SimpleNamespace(cert=folder / f"{name}.crt", key=folder / f"{name}.key")
    pem = serialization.Encoding.PEM
    pair.cert.write_bytes(certificate.public_bytes(pem))
    pair.key.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return pair


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        peer = self.connection.getpeercert()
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

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def get_request(self):
        connection, address = super().get_request()
        connection.settimeout(5)
        return self.tls.wrap_socket(connection, server_side=True), address


@pytest.fixture(scope="session")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    return SimpleNamespace(**{name: self_signed(folder, name) for name in ("server", "client", "stranger")})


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
