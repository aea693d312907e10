"""Calls to the peers from an event loop. A library is loaded when it is first used."""

import functools

from settings import ARGUMENTS, BALANCE, DATABASE, DEBIT, seconds


@functools.cache
def session():
    from aiohttp import ClientSession

    return ClientSession(raise_for_status=True)


@functools.cache
def database():
    from psycopg_pool import AsyncConnectionPool

    return AsyncConnectionPool(DATABASE, max_size=40, kwargs={"autocommit": True}, open=False)


@functools.cache
def cache():
    from redis.asyncio import Redis

    return Redis.from_url(f"redis://{ARGUMENTS['redis']}", socket_timeout=None)


@functools.cache
def pricing():
    import grpc

    return grpc.aio.insecure_channel(ARGUMENTS["grpc"]).unary_unary("/shop.Pricing/Quote")


async def execute(statement, values=None):
    await database().open()
    async with database().connection() as connection:
        await connection.execute(statement, values)


async def request(url, method="GET", body=None):
    async with session().request(method, url, data=body) as reply:
        return await reply.read()


async def query(milliseconds):
    await execute("SELECT pg_sleep(%s)", [seconds(milliseconds)])


async def debit(_):
    await execute(DEBIT)


async def get_balance(milliseconds):
    await request(f"{BALANCE}?ms={milliseconds}")


async def await_key(milliseconds):
    await cache().blpop(["empty"], seconds(milliseconds))


async def quote(milliseconds):
    await pricing()(b"", metadata=[("ms", milliseconds)])
