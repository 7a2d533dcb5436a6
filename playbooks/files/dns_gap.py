"""dns_gap.py SERVER NAME OLD NEW: asks for a name while its address changes, and says how long it had no answer."""

import socket
import sys
import time

LONGEST_SECONDS, PAUSE = 240, 0.001
server, name, old, new = sys.argv[1:]
question = b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0\0\1\0\1"


def answer(channel: socket.socket, number: int) -> str:
    ident = (number % 65536).to_bytes(2, "big")
    try:
        channel.send(ident + b"\1\0\0\1\0\0\0\0\0\0" + question)
        while (reply := channel.recv(4096))[:2] != ident:
            pass
    except OSError:
        return ""
    return next((address for address in (old, new) if socket.inet_aton(address) in reply[12 + len(question) :]), "")


def measure(channel: socket.socket) -> str:
    if answer(channel, 0) != old:
        return "not measured, as this machine got no answer from the resolver before the change"
    began = answered = time.monotonic()
    end, gap, asked, missed = began + LONGEST_SECONDS, 0.0, 0, 0
    while time.monotonic() < end:
        asked += 1
        found, now = answer(channel, asked), time.monotonic()
        missed += not found
        gap, answered = max(gap, now - answered), now if found else answered
        end = min(end, now + 1) if found == new else end
        time.sleep(PAUSE)
    return f"{missed} of {asked} queries got no address, and the longest gap was {1000 * gap:.0f} ms"


try:
    family, _type, _protocol, _name, address = socket.getaddrinfo(server, 53, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, socket.SOCK_DGRAM) as connection:
        connection.settimeout(1)
        connection.connect(address)
        print(measure(connection))
except OSError:
    print("not measured, as this machine cannot reach the resolver")
