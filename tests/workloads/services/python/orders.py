"""Three operations on one peer, of which the second takes the time that is asked for. All carry the `secret`."""

import contextlib
import socket
import time

import peers
from settings import ARGUMENTS, seconds

SECRET = ARGUMENTS.get("secret")
WEB = ARGUMENTS.get("web")
TRUST = ARGUMENTS.get("trust")


@peers.shared
def mysql():
    import pymysql

    host, port = ARGUMENTS["mysql"].split(":")
    return pymysql.connect(host=host, port=int(port), user="shop", database="shop", autocommit=True, ssl_disabled=True)


@peers.shared
def mongodb():
    from pymongo import MongoClient

    return MongoClient(ARGUMENTS["mongodb"]).shop


@peers.shared
def channel():
    import grpc

    return grpc.insecure_channel(ARGUMENTS["grpc"])


def in_sql(cursor, sleep, milliseconds):
    cursor.execute(f"SELECT count(*) FROM orders WHERE buyer = '{SECRET}' /* {SECRET} */")
    hold = f"UPDATE stock SET held = held + 1 WHERE {sleep}(%s) IS NOT NULL AND item <> %s"
    cursor.execute(hold, [seconds(milliseconds), SECRET])  # holds stock in SQL
    cursor.execute("INSERT INTO orders VALUES (%s)", [SECRET])


def in_postgres(milliseconds):
    with peers.database().connection() as connection:
        in_sql(connection, "pg_sleep", milliseconds)


def in_redis(milliseconds):
    peers.cache().get(SECRET)
    peers.cache().blpop([f"{SECRET}-stock"], seconds(milliseconds))  # holds stock in Redis
    peers.cache().set(SECRET, SECRET)


def in_mongodb(milliseconds):
    mongodb().orders.find_one({"buyer": SECRET})
    slowly = {"$where": f"sleep({milliseconds}) || true"} if int(milliseconds) > 1 else {}
    mongodb().stock.update_one(slowly, {"$set": {"buyer": SECRET}})  # holds stock in MongoDB
    mongodb().orders.insert_one({"buyer": SECRET})


def over_http(milliseconds):
    web, options = peers.session(), {"cookies": {"id": SECRET}, "auth": ("shop", SECRET), "verify": TRUST}
    web.get(f"{WEB}/accounts/{SECRET}/balance?ms=0&token={SECRET}", **options)
    web.put(f"{WEB}/stock/42?ms={milliseconds}", SECRET, **options)  # holds stock in HTTP
    web.post(f"{WEB}/orders?ms=0", SECRET, **options)


def call(method, milliseconds):
    channel().unary_unary(method)(SECRET.encode(), metadata=[("ms", milliseconds), ("authorization", SECRET)])


def over_grpc(milliseconds):
    call("/shop.Pricing/Quote", "0")
    call("/shop.Stock/Hold", milliseconds)
    call("/shop.Orders/Add", "0")


def insist(status):
    for _ in range(4):
        with contextlib.suppress(OSError):
            if peers.session().put(f"{WEB}/stock/42?ms=0&status={status}", verify=TRUST).ok:
                return
        time.sleep(0.2)


def give_up(milliseconds):
    with contextlib.suppress(OSError):
        peers.session().put(f"{WEB}/stock/42?ms=60000", timeout=seconds(milliseconds))


def be_hung_up_on(milliseconds):
    with contextlib.suppress(OSError):
        peers.session().put(f"{WEB}/stock/42?ms={milliseconds}&hang_up")


def upload(milliseconds):
    """On a new connection, whose window has not grown to hold it all."""
    peers.session().close()
    peers.session().post(f"{WEB}/orders?ms=0&unread_ms={milliseconds}", bytes(16 << 20))


def ask_the_impossible(_):
    def of_postgres():
        with peers.database().connection() as connection:
            connection.execute("SELECT 1 / 0")

    for ask in (
        of_postgres,
        lambda: mysql().cursor().execute("SELECT * FROM nothing"),
        lambda: peers.cache().execute_command("INCRBY", SECRET, "x"),
        lambda: call("/shop.Stock/Steal", "0"),
    ):
        with contextlib.suppress(Exception):
            ask()


def call_afresh(_):
    over_http("0")
    peers.session().close()


@peers.shared
def bare_connection():
    return socket.create_connection(WEB.removeprefix("http://").split(":"))


def write_twice(_):
    bare_connection().sendall(b"POST /orders?ms=0 HTTP/1.1\r\nHost: shop\r\nContent-Length: 1\r\n\r\n")
    bare_connection().sendall(b"1")
    bare_connection().recv(4096)


STEPS = {
    "order_postgres": in_postgres,
    "order_mysql": lambda milliseconds: in_sql(mysql().cursor(), "SLEEP", milliseconds),
    "order_redis": in_redis,
    "order_mongodb": in_mongodb,
    "order_http": over_http,
    "order_grpc": over_grpc,
    "insist": insist,
    "give_up": give_up,
    "hang_up": be_hung_up_on,
    "upload": upload,
    "impossible": ask_the_impossible,
    "read_stock": lambda milliseconds: peers.session().get(f"{WEB}/stock/42?ms={milliseconds}"),
    "rush": lambda count: [peers.cache().get(SECRET) for _ in range(int(count))],
    "afresh": call_afresh,
    "write_twice": write_twice,
}
