"""What an asyncio service does besides consuming."""

import asyncio

import async_peers as peers
from settings import ARGUMENTS, seconds

RATES_LOCK = asyncio.Lock()
RATES = {}


async def read_rates():
    async with RATES_LOCK:
        return RATES.get("latest")


async def refresh_rates(url):
    async with RATES_LOCK:
        RATES["latest"] = await peers.request(url)


async def serve(port):
    import uvicorn
    from fastapi import FastAPI

    application = FastAPI()

    @application.get("/healthz")
    async def health():
        return "ok"

    @application.get("/orders")
    async def orders(ms: int):
        await peers.query(ms)
        return []

    await uvicorn.Server(uvicorn.Config(application, port=int(port), log_level="warning")).serve()


async def repeat(argument, pause, job):
    while argument in ARGUMENTS:
        await job(ARGUMENTS[argument])
        await asyncio.sleep(pause)


def start(tasks):
    pause = seconds(ARGUMENTS["every"])
    tasks.create_task(repeat("long_poll", 0, peers.request))
    tasks.create_task(repeat("metrics", pause, lambda url: peers.request(url, "POST", "up 1\n")))
    tasks.create_task(repeat("query", pause, peers.query))
    tasks.create_task(repeat("refresh", pause, refresh_rates))
    tasks.create_task(repeat("listen", 0, serve))
