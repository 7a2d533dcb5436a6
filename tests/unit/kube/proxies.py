"""Proxies on loopback that take every connection to one server, whatever name it asks for."""

import base64
import contextlib
import select
import socket
import socketserver
import threading


def http_connect(stream):
    lines = list(iter(lambda: stream.readline().strip().decode(), ""))
    login = next((line.split()[-1] for line in lines if line.lower().startswith("proxy-authorization:")), "")
    stream.write(b"HTTP/1.1 200 OK\r\n\r\n")
    return lines[0].split()[1], base64.b64decode(login).decode()


def socks5(stream):
    """It wants a login, and a target by name."""

    def counted(skip=0):
        return stream.read(stream.read(skip + 1)[-1]).decode()

    counted(skip=1)
    stream.write(b"\x05\x02")
    login = f"{counted(skip=1)}:{counted()}"
    stream.write(b"\x01\x00")
    target = f"{counted(skip=4)}:{int.from_bytes(stream.read(2), 'big')}"
    stream.write(b"\x05\x00\x00\x01" + bytes(6))
    return target, login


class _Stream:
    def __init__(self, connection):
        reader = connection.makefile("rb")
        self.read, self.readline, self.write = reader.read, reader.readline, connection.sendall


@contextlib.contextmanager
def proxy(handshake, upstream_address, tls=None):
    """Its `seen` has the target and the login of each connection."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.settimeout(5)
            with (
                contextlib.suppress(OSError),
                tls.wrap_socket(self.request, server_side=True) if tls else self.request as client,
            ):
                server.seen.append(handshake(_Stream(client)))
                with socket.create_connection(upstream_address) as upstream:
                    other = {client: upstream, upstream: client}
                    while (ready := select.select(list(other), [], [], 5)[0]) and (data := ready[0].recv(65536)):
                        other[ready[0]].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.daemon_threads, server.block_on_close = [], True, False
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
