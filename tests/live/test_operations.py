"""Which operation a record waited for, against real servers."""

import pytest
from harness import monitoring
from harness.cases import thorough
from harness.daemon import serving
from harness.paths import WORKLOADS
from harness.processes import free_ports, wait_for_port, wait_until
from harness.rings import contents_of_rings
from pytest import approx
from scenes import peers
from scenes.playing import place_of
from scenes.shop import GO, JAVA, PYTHON, Shop

HOLD = "UPDATE stock SET held = held + ? WHERE {}(?) IS NOT NULL AND item <> ?"
COUNT, ADD = "SELECT count(*) FROM orders WHERE buyer = ?", "INSERT INTO orders VALUES (?)"
# The slow one first.
OPERATIONS = {
    "postgres": (HOLD.format("pg_sleep"), COUNT, ADD),
    "mysql": (HOLD.format("SLEEP"), COUNT, ADD),
    "redis": ("BLPOP", "GET", "SET"),
    "mongodb": ("update stock", "find orders", "insert orders"),
    "http": ("PUT /stock/*", "GET /accounts/*/balance", "POST /orders"),
    "grpc": ("shop.Stock/Hold", "shop.Pricing/Quote", "shop.Orders/Add"),
}
SLOW_CALL = {
    ("postgres", PYTHON): ("python/orders.py", "holds stock in SQL"),
    ("postgres", JAVA): ("java/Orders.java", "holds stock in SQL"),
    ("postgres", GO): ("go/orders.go", "holds stock in SQL"),
    ("grpc", JAVA): ("java/Pricing.java", "blockingUnaryCall"),
    ("grpc", GO): ("go/peers.go", "Invoke("),
    ("grpc", PYTHON): ("python/orders.py", "unary_unary"),
}
QUICK_CASES = [(kind, PYTHON) for kind in OPERATIONS if kind != "mongodb"]
CASES = [
    *QUICK_CASES,
    *thorough(*((kind, each) for kind in OPERATIONS for each in (PYTHON, JAVA, GO) if (kind, each) not in QUICK_CASES)),
]


@pytest.fixture(scope="module")
def addresses(tmp_path_factory, redis_port):
    with (
        peers.postgres() as postgres,
        peers.mariadb(tmp_path_factory.mktemp("mariadb")) as mysql,
        peers.http_and_grpc() as others,
    ):
        yield others | {"postgres": postgres, "mysql": mysql, "redis": f"127.0.0.1:{redis_port}"}


@pytest.fixture
def shop(stage, addresses):
    return Shop(stage, addresses | {"web": f"http://{addresses['http']}"})


def place_orders(shop, kind, client, flags, warm_ups):
    """With no warm-up, it connects and prepares its statements while it is watched."""
    if kind == "mongodb":
        shop.addresses[kind] = shop.stage.enter_context(peers.mongodb(shop.stage.directory))
    quick = f"order_{kind} 1"
    shop.open(client)
    for _ in range(warm_ups):
        shop.handle(quick)
    with shop.watched(*flags):
        shop.handle(quick)
        shop.send_at(20, shop.one_in_forty(quick, f"order_{kind} 900"))
    shop.check_nothing_leaks()
    target = shop.addresses[kind]
    assert shop.outcome.verdict == ("slow", "call", target)
    assert shop.calls_to(target)["kind"] == kind
    assert shop.calls_to(target)["errors"] == {}
    assert shop.calls_to(target)["network_seconds"] < 0.2
    slow_work = [work for work in shop.outcome.consumer["slow_work"] if work["seconds"] == approx(0.95, abs=0.1)]
    assert len(slow_work) >= 2
    return shop.calls_to(target)["operations"], slow_work[:2]


def check_named(shop, operations, slow_work, names):
    assert [work["causes"][0]["operation"] for work in slow_work] == [names[0]] * 2
    slowest = max(operations, key=lambda each: each["p99"])
    assert (slowest["operation"], slowest["p99"]) == (names[0], approx(0.95, abs=0.1))
    assert names[0] in shop.outcome.consumer["verdict"]["summary"]
    assert all(name[:12] in shop.replayed(form) for name in names for form in ("text", "html", "trace"))
    counts = {each["operation"]: each["count"] for each in operations}
    # To prepare a statement is a call too: once for each connection of a pool, or each time.
    assert all(81 <= counts[name] <= 81 + 8 or counts[name] == 2 * 81 for name in names), counts


@pytest.mark.parametrize(("kind", "client"), CASES)
def test_attached_late_the_slow_one_of_three_is_named_or_has_its_line(shop, kind, client):
    operations, slow_work = place_orders(shop, kind, client, ["--operations"], warm_ups=12)
    if slow_work[0]["causes"][0]["operation"] is not None:
        return check_named(shop, operations, slow_work, OPERATIONS[kind])
    assert {each["operation"] for each in operations} <= {None, *OPERATIONS[kind][1:]}
    for work in slow_work:
        assert (work["code"]["file"], work["code"]["line"]) == place_of(*SLOW_CALL[kind, client])


@pytest.mark.parametrize(
    ("kind", "client"), [("postgres", PYTHON), *thorough(*(each for each in SLOW_CALL if each != ("postgres", PYTHON)))]
)
def test_what_was_seen_to_be_prepared_or_indexed_is_resolved(shop, kind, client):
    check_named(shop, *place_orders(shop, kind, client, ["--operations"], warm_ups=0), OPERATIONS[kind])


@pytest.mark.parametrize("kind", ["mysql", *thorough("postgres", "http", "mongodb")])
def test_by_default_only_the_verb_is_kept(shop, kind):
    verbs = [each.split()[0] for each in OPERATIONS[kind]]
    check_named(shop, *place_orders(shop, kind, PYTHON, [], warm_ups=0), verbs)


def test_a_quick_operation_that_is_made_fifty_times_for_a_record_stands_out(shop):
    shop.open(first_step="order_http 0")
    with shop.watched("--operations"):
        shop.send_at(1.2, [";".join(["order_redis 1", *["http 12"] * 50])] * 4)
    assert shop.outcome.verdict == ("slow", "call", shop.addresses["http"])
    assert "GET /accounts/*/balance, which it calls 50 times for each record" in shop.says()


def test_past_its_budget_for_names_a_slow_call_is_still_named(shop):
    shop.open(first_step="order_redis 1")
    with shop.watched("--overhead", "0.1%"):
        shop.handle("rush 40000;order_redis 900")
    operations = {each["operation"]: each for each in shop.calls_to(shop.addresses["redis"])["operations"]}
    assert operations["BLPOP"]["seconds"] == approx(0.95, abs=0.1)
    assert operations["BLPOP"]["count"] == 1
    assert operations["GET"]["count"] + operations.get(None, {"count": 0})["count"] == approx(40000, abs=2)


@pytest.mark.thorough
def test_real_servers_errors_are_counted(shop):
    shop.open(first_step="order_redis 1")
    with shop.watched():
        shop.send_at(5, ["impossible 0"] * 3)
    errors = {kind: shop.calls_to(shop.addresses[kind])["errors"] for kind in ("postgres", "mysql", "redis", "grpc")}
    assert errors == {
        "postgres": {"22012": 3},
        "mysql": {"42S02": 3},
        "redis": {"ERR": 3},
        "grpc": {"UNIMPLEMENTED": 3},
    }


@pytest.mark.thorough
def test_http2_is_read(shop):
    (port,) = free_ports(1)
    wait_for_port(port, shop.stage.start(["node", WORKLOADS / "services" / "node" / "http2_server.mjs", port]))
    shop.open(GO, web=f"http://127.0.0.1:{port}", http2="yes")
    with shop.watched("--operations"):
        shop.send_at(1.2, ["order_http 700"] * 3 + ["insist 503"])
    calls = shop.calls_to(f"127.0.0.1:{port}")
    assert (calls["kind"], calls["errors"]) == ("http2", {"503": 4})
    assert {each["operation"] for each in calls["operations"]} == set(OPERATIONS["http"])
    shop.check_nothing_leaks()


def test_spans_have_opentelemetrys_attributes(shop):
    shop.open(web=f"http://{shop.addresses['http']}".replace("127.0.0.1", "localhost"))
    url, spans = monitoring.collector(shop.stage)
    shop.stage.enter_context(serving(["--pid", shop.stage.consumer.pid, "--operations", "--otlp", url]))
    shop.send_at(1, ["order_postgres 300;order_http 300;order_grpc 300"] * 2)
    expected = {
        ("db.system.name", "postgresql"),
        ("db.operation.name", "UPDATE"),
        ("db.query.text", OPERATIONS["postgres"][0]),
        ("http.request.method", "PUT"),
        ("url.template", "/stock/*"),
        ("server.address", "localhost"),
        ("rpc.service", "shop.Stock"),
        ("rpc.method", "Hold"),
    }

    def attributes():
        return {(each["key"], each["value"].get("stringValue")) for span in spans() for each in span["attributes"]}

    wait_until(lambda: expected <= attributes(), "the spans' attributes", 20)
    assert shop.secret not in str(spans())


@pytest.mark.parametrize("flags", [[], ["--operations"]])
def test_what_leaves_the_kernel_and_what_reaches_a_label(shop, flags):
    steps = ";".join(f"order_{kind} 1" for kind in ("postgres", "mysql", "redis", "http", "grpc"))
    shop.open(web=f"http://{shop.addresses['http']}".replace("127.0.0.1", "localhost"))
    daemon = shop.stage.enter_context(serving(["--pid", shop.stage.consumer.pid, "--no-payload", *flags]))
    shop.send_at(2, [steps] * 4 + ["insist 503"])
    shop.catch_up()
    errors = {"target": shop.addresses["http"], "error": "503"}
    wait_until(lambda: daemon.metrics().total("whylag_call_errors_total", **errors) == 4, "the errors' counter")
    metrics = daemon.get("/metrics")[1]
    rings = contents_of_rings(daemon.pid).decode("latin-1")

    assert "BLPOP" in rings
    assert [each in rings for each in ("/stock/42", "FROM orders")] == [bool(flags)] * 2
    # With the flag, a literal and a path get as far as whylag's decoder.
    masked_later = (f"= '{shop.secret}' /* {shop.secret}", f"<> '{shop.secret}", f"('{shop.secret}", f"/{shop.secret}/")
    for text in masked_later if flags else ():
        rings = rings.replace(text, "")
    assert shop.secret not in rings
    ((labels, _),) = daemon.metrics().series("whylag_target_info", target=shop.addresses["http"])
    assert (labels["name"], labels["kind"]) == ("localhost", "http")
    assert not [each for each in (shop.secret, "/stock", "FROM orders", "UPDATE") if each in metrics]
