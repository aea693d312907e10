"""The HTTP and gRPC servers that services call: peer_server.py GRPC_ADDRESS HTTP_ADDRESS...

Each answers after as many milliseconds as the request's `ms` says: a query parameter, or gRPC metadata. A `status`
in the query is the answer's, `unread_ms` delays the reading of its body, and with `hang_up` there is no answer.
An address that ends with `=FILE` serves HTTPS, with the key and certificate in that file.
"""

import asyncio
import ssl
import sys

import grpc
from aiohttp import web

METHODS = {"shop.Pricing": "Quote", "shop.Stock": "Hold", "shop.Orders": "Add"}


async def answer(request):
    await asyncio.sleep(int(request.query.get("unread_ms", 0)) / 1000)
    async for _ in request.content.iter_any():
        pass
    await asyncio.sleep(int(request.query["ms"]) / 1000)
    if "hang_up" in request.query:
        request.transport.abort()
    return web.Response(status=int(request.query.get("status", 200)))


async def answer_grpc(_, call):
    await asyncio.sleep(int(dict(call.invocation_metadata())["ms"]) / 1000)
    return b""


def encryption(key_and_certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(key_and_certificate)
    return context


async def serve(grpc_address, *http_addresses):
    runner = web.ServerRunner(web.Server(answer, handler_cancellation=True))
    await runner.setup()
    for each in http_addresses:
        address, _, key = each.partition("=")
        host, port = address.split(":")
        await web.TCPSite(runner, host, int(port), ssl_context=encryption(key) if key else None).start()
    handler = grpc.unary_unary_rpc_method_handler(answer_grpc)
    services = [grpc.method_handlers_generic_handler(name, {method: handler}) for name, method in METHODS.items()]
    server = grpc.aio.server(handlers=services)
    server.add_insecure_port(grpc_address)
    await server.start()
    await server.wait_for_termination()


asyncio.run(serve(*sys.argv[1:]))
