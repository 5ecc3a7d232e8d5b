"""One contract for every state store, and for Redis in each of its arrangements."""

import signal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
import redis

from deploy.stack import Redis, free_port
from facesift.worker.delivery.redis_store import RedisStore
from facesift.worker.delivery.store import ConflictError
from facesift.worker.errors import OutageError, SetupError
from facesift.worker.settings import Settings
from tests.delivery.memory import MemoryStore
from tests.pool import eventually
from tests.services import PASSWORD, need


def connect(url, **values):
    values.setdefault("kafka_group", uuid.uuid4().hex)
    return RedisStore(Settings(_env_file=None, redis_url=url, **values))


@pytest.fixture(scope="module")
def secured(tmp_path_factory, certificate):
    need("redis-server")
    port, cert = free_port(), certificate / "cert.pem"
    options = (
        f"--port 0 --tls-port {port} --tls-cert-file {cert} --tls-key-file {certificate}/key.pem "
        f"--tls-auth-clients no --requirepass {PASSWORD}"
    )
    with Redis(tmp_path_factory.mktemp("redis"), port, *options.split()):
        yield f"rediss://:{PASSWORD}@127.0.0.1:{port}?ssl_ca_certs={cert}"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Two nodes, with half of the slots each."""
    need("redis-server")
    with ExitStack() as stack:
        nodes = []
        for slots in ((0, 8191), (8192, 16383)):
            port, bus = free_port(), free_port()
            options = ["--cluster-enabled", "yes", "--cluster-port", str(bus)]
            server = stack.enter_context(Redis(tmp_path_factory.mktemp("node"), port, *options))
            nodes.append(stack.enter_context(redis.Redis.from_url(server.url)))
            nodes[-1].execute_command("CLUSTER ADDSLOTSRANGE", *slots)
        nodes[0].execute_command("CLUSTER MEET", "127.0.0.1", port, bus)
        eventually(lambda: all(node.cluster("INFO")["cluster_state"] == "ok" for node in nodes))
        yield server.url


@pytest.fixture(params=["memory", "redis", "secured", "cluster"])
def store(request):
    if request.param == "memory":
        return MemoryStore()
    if request.param == "redis":
        return connect(request.getfixturevalue("redis_server").url)
    return connect(request.getfixturevalue(request.param), redis_cluster=request.param == "cluster")


def test_a_save_needs_the_revision_that_was_loaded(store):
    for key in ("a", "b", "{c}", "é \n"):
        assert store.load(key) is None
        store.save(key, b"\0one", replacing=None, ttl_s=60)
        store.save(key, b"two", replacing=b"\0one", ttl_s=60)
        for stale in (None, b"\0one"):
            with pytest.raises(ConflictError):
                store.save(key, b"three", replacing=stale, ttl_s=60)
        assert store.load(key) == b"two"


def test_a_save_may_be_repeated_but_not_land_on_lost_state(store):
    for _ in range(2):
        store.save("k", b"one", replacing=None, ttl_s=60)
    with pytest.raises(ConflictError):
        store.save("lost", b"two", replacing=b"one", ttl_s=60)
    assert (store.load("k"), store.load("lost")) == (b"one", None)


def test_one_of_many_rivals_wins(store):
    def race(data):
        with suppress(ConflictError):
            store.save("k", data, replacing=None, ttl_s=60)
            return data

    with ThreadPoolExecutor(8) as threads:
        winners = [data for data in threads.map(race, (b"%d" % n for n in range(16))) if data]
    assert winners == [store.load("k")]


def test_sets_hold_each_member_once(store):
    for member in ("a", "é", "a", "c"):
        store.add("s", member, ttl_s=60)
    store.remove("s", "c", "never added")
    store.remove("absent", "a")
    assert (store.members("s"), store.members("absent")) == ({"a", "é"}, set())


def test_everything_expires(store):
    store.save("k", b"faces", replacing=None, ttl_s=1)
    store.add("s", "a", ttl_s=1)
    time.sleep(1.05)
    assert (store.load("k"), store.members("s")) == (None, set())


def test_another_group_or_topic_sees_none_of_the_state(redis_server):
    connect(redis_server.url, kafka_group="live").save("k", b"one", replacing=None, ttl_s=60)
    assert connect(redis_server.url, kafka_group="live").load("k") == b"one"
    assert connect(redis_server.url, kafka_group="shadow").load("k") is None
    assert connect(redis_server.url, kafka_group="live", videos_topic="other").load("k") is None


def test_a_restart_is_an_outage_that_passes(tmp_path):
    need("redis-server")
    with Redis(tmp_path, free_port()) as server:
        store = connect(server.url)
        store.save("k", b"one", replacing=None, ttl_s=60)
        server.stop(signal.SIGTERM)
        with pytest.raises(OutageError, match=f"127.0.0.1:{server.port}"):
            store.load("k")
        server.start()
        with suppress(OutageError):
            store.load("k")  # Redis may still be reading its file.
            time.sleep(0.2)
        assert store.load("k") == b"one"


def test_a_wrong_connection_names_the_fix_and_not_the_password(secured, cluster):
    for url, fix in [
        (secured.replace(PASSWORD, "wrong-horse"), "refused the password"),
        (secured.partition("?")[0], "certificate"),
        (cluster, "FACESIFT_REDIS_CLUSTER"),
    ]:
        with pytest.raises(SetupError, match=fix) as refusal:
            connect(url)
        assert "horse" not in str(refusal.value)
