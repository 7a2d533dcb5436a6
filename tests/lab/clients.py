"""Real DNS and HTTP clients."""

import contextlib
import http.client
import socket
import ssl
from urllib.parse import urlsplit

import dns.message
import dns.rdatatype
import dns.reversename


def resolve(server, name, type="A", port=53):
    """The sorted answers of that type, or [] if there are none or no server listens. For PTR, give an address."""
    if type == "PTR" and not name.rstrip(".").endswith(".arpa"):
        name = dns.reversename.from_address(name)
    query = dns.message.make_query(name, type, use_edns=0, payload=4096)
    with socket.socket(socket.AF_INET6 if ":" in server else socket.AF_INET, socket.SOCK_DGRAM) as channel:
        # A connected socket learns at once that the port is closed.
        channel.connect((server, port))
        channel.settimeout(10)
        try:
            channel.send(query.to_wire())
            reply = dns.message.from_wire(channel.recv(65535))
        except ConnectionRefusedError:
            return []
    wanted = dns.rdatatype.from_text(type)
    return sorted(record.to_text() for records in reply.answer if records.rdtype == wanted for record in records)


def served_certificate(address, port, sni):
    """As PEM, or None if the handshake is refused."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection((address, port), timeout=10) as channel:
        try:
            with context.wrap_socket(channel, server_hostname=sni) as secured:
                return ssl.DER_cert_to_PEM_cert(secured.getpeercert(binary_form=True))
        except ssl.SSLError:
            return None


def visit(address, url, ca=None):
    """One request, verified against the PEM text of a CA. The status, and Location or the body."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(address, parts.port or (443 if ca else 80), timeout=10)
    with contextlib.closing(connection):
        connection.connect()
        if ca:
            context = ssl.create_default_context(cadata=ca)
            connection.sock = context.wrap_socket(connection.sock, server_hostname=parts.hostname)
        connection.request("GET", url.partition(parts.netloc)[2] or "/", headers={"Host": parts.netloc})
        response = connection.getresponse()
        return response.status, response.getheader("Location") or response.read().decode()


def get(address, port, host, path="/", tls=False, sni=None, source=None):
    """One request on a new connection. Returns the status and the body. Certificates are not verified."""
    connection = http.client.HTTPConnection(address, port, timeout=10, source_address=(source, 0) if source else None)
    try:
        connection.connect()
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
            connection.sock = context.wrap_socket(connection.sock, server_hostname=sni or host.partition(":")[0])
        connection.request("GET", path, headers={"Host": host})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()
