"""Blocking calls to the peers. A library is loaded when it is first used, so a service has only those it needs."""

import functools
import threading

from settings import ARGUMENTS, BALANCE, DATABASE, DEBIT, seconds

OF_THREAD = threading.local()


def shared(make):
    """Made once, though several threads ask at the same time."""
    lock, made = threading.Lock(), functools.cache(make)

    def get():
        with lock:
            return made()

    return get


def session():
    import requests

    if not hasattr(OF_THREAD, "session"):
        OF_THREAD.session = requests.Session()
    return OF_THREAD.session


@shared
def database():
    from psycopg_pool import ConnectionPool

    return ConnectionPool(DATABASE, max_size=8, kwargs={"autocommit": True}, open=True)


@shared
def cache():
    from redis import Redis

    return Redis.from_url(f"redis://{ARGUMENTS['redis']}", socket_timeout=None)


@shared
def pricing():
    import grpc

    return grpc.insecure_channel(ARGUMENTS["grpc"]).unary_unary("/shop.Pricing/Quote")


def query(milliseconds):
    with database().connection() as connection:
        connection.execute("SELECT pg_sleep(%s)", [seconds(milliseconds)])


def debit(_):
    with database().connection() as connection:
        connection.execute(DEBIT)


def get_balance(milliseconds):
    session().get(BALANCE, params={"ms": milliseconds}).raise_for_status()


def await_key(milliseconds):
    cache().blpop(["empty"], seconds(milliseconds))


def quote(milliseconds):
    pricing()(b"", metadata=[("ms", milliseconds)])
