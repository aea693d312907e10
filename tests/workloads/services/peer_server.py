"""The HTTP and gRPC servers that services call: peer_server.py GRPC_ADDRESS HTTP_ADDRESS...

Each answers after as many milliseconds as the request's `ms` says: a query parameter, or gRPC metadata.
"""

import asyncio
import sys

import grpc
from aiohttp import web


async def answer(request):
    await request.read()
    await asyncio.sleep(int(request.query["ms"]) / 1000)
    return web.Response()


async def quote(_, call):
    await asyncio.sleep(int(dict(call.invocation_metadata())["ms"]) / 1000)
    return b""


async def serve(grpc_address, *http_addresses):
    runner = web.ServerRunner(web.Server(answer, handler_cancellation=True))
    await runner.setup()
    for address in http_addresses:
        host, port = address.split(":")
        await web.TCPSite(runner, host, int(port)).start()
    pricing = grpc.method_handlers_generic_handler(
        "shop.Pricing", {"Quote": grpc.unary_unary_rpc_method_handler(quote)}
    )
    server = grpc.aio.server(handlers=[pricing])
    server.add_insecure_port(grpc_address)
    await server.start()
    await server.wait_for_termination()


asyncio.run(serve(*sys.argv[1:]))
