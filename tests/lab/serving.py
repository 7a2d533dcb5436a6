"""A threaded TCP server that can be stopped at once, with all its connections."""

import contextlib
import socket
import threading


def listen(address, port):
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return socket.create_server((address, port), family=family, backlog=512, dualstack_ipv6=address == "::")


class Server:
    """Calls serve(connection, client_address) in a thread for each connection."""

    def __init__(self, listener, serve):
        self._listener = listener
        self._serve = serve
        self._connections = set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, client = self._listener.accept()
                if client:
                    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # TLS takes the socket over, so stop() needs a handle of its own.
                handle = connection.dup()
                self._connections.add(handle)
                address = client[0].removeprefix("::ffff:") if client else ""
                threading.Thread(target=self._run, args=(connection, handle, address), daemon=True).start()

    def _run(self, connection, handle, address):
        with contextlib.suppress(OSError), connection, handle:
            self._serve(connection, address)
        self._connections.discard(handle)

    def stop(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for handle in list(self._connections):
            with contextlib.suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)
