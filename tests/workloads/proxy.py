"""A TCP proxy on loopback, as a sidecar is: `proxy.py PORT UPSTREAM_PORT`."""

import asyncio
import contextlib
import sys

PORT, UPSTREAM_PORT = map(int, sys.argv[1:])


async def copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()


async def relay(from_client, to_client):
    from_upstream, to_upstream = await asyncio.open_connection("127.0.0.1", UPSTREAM_PORT)
    await asyncio.gather(copy(from_client, to_upstream), copy(from_upstream, to_client))


async def serve():
    await (await asyncio.start_server(relay, "127.0.0.1", PORT)).serve_forever()


asyncio.run(serve())
