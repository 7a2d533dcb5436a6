"""HAProxy's admin socket: a client, and a relay that lets a test disturb what passes."""

import contextlib
import os
import select
import signal
import socket
import struct

from tests.lab import serving

# An answer that ends the firewall's process which has sent the command.
KILL = object()


def ask(path, command):
    with socket.socket(socket.AF_UNIX) as channel:
        channel.settimeout(10)
        channel.connect(str(path))
        channel.sendall(f"{command}\n".encode())
        return channel.makefile().read().strip()


@contextlib.contextmanager
def relayed(path, intercept):
    """Calls intercept(command) for each. It returns the answer, or None to let HAProxy give it."""
    real = path.with_suffix(".real")
    path.rename(real)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen(16)
    own = path.stat().st_ino

    def serve(client, _address):
        with socket.socket(socket.AF_UNIX) as haproxy:
            command = client.recv(65536)
            answer = intercept(command.decode().partition("\n")[0])
            if answer is KILL:
                pid, _uid, _gid = struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
                os.kill(pid, signal.SIGKILL)
            elif answer is not None:
                client.sendall(answer.encode())
            else:
                haproxy.connect(str(real))
                haproxy.sendall(command)
                if command.startswith(b"_getsocks"):
                    # Their number must arrive without the sockets themselves.
                    client.sendall(haproxy.recv(4))
                _pass_on(client, haproxy)

    server = serving.Server(listener, serve)
    try:
        yield lambda command: ask(real, command)
    finally:
        server.stop()
        if path.stat().st_ino == own:
            real.rename(path)


def _pass_on(first, second):
    """With the listening sockets that a new process takes over."""
    while ready := select.select([first, second], [], [], 30)[0]:
        for source in ready:
            data, sockets, _flags, _address = socket.recv_fds(source, 65536, 253)
            if not data:
                return
            sink = second if source is first else first
            if sockets:
                socket.send_fds(sink, [data], sockets)
            else:
                sink.sendall(data)
            for number in sockets:
                socket.close(number)
