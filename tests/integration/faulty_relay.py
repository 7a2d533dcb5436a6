"""Run inside a firewall: a way to Unbound's control port on which the first or second connection is slow, or is cut."""

import asyncio
import itertools
import sys
from pathlib import Path

PORT, CONTROL_PORT = 8953, 953


async def copy(reader, writer, trouble):
    for reads in itertools.count():
        data = await reader.read(65536)
        # A TLS 1.3 client is done with its handshake once its hello is answered, so it does not notice this cut.
        if not data or (trouble == "cut" and reads):
            break
        if trouble == "slow":
            await asyncio.sleep(0.05)
        writer.write(data)
    writer.close()


async def main(trouble, which):
    troubles = iter([trouble] if which == "first" else ["", trouble])

    async def relay(reader, writer):
        own = next(troubles, "")
        their_reader, their_writer = await asyncio.open_connection("127.0.0.1", CONTROL_PORT)
        await asyncio.gather(copy(reader, their_writer, own), copy(their_reader, writer, ""), return_exceptions=True)

    async with await asyncio.start_server(relay, "127.0.0.1", PORT):
        Path("/tmp/relay.ready").touch()
        await asyncio.sleep(120)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
