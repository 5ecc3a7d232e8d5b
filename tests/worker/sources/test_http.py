import gzip
import logging
import ssl
import time
import traceback

import pytest

from facesift.worker.errors import JobError, OutageError
from facesift.worker.sources import http
from tests.worker.media.reading import refused
from tests.worker.sources.fetching import get

VIDEO = (200, b"video")


def hang_up(handler):
    handler.close_connection = True


def redirect(location, **headers):
    return 302, b"", {"location": location, **headers}


@pytest.fixture
def server(serve):
    server = serve()
    server.get = lambda **s: get(f"{server.url}/v", **{"allowed_hosts": [server.host], **s})
    return server


@pytest.mark.parametrize("allowed", ["127.0.0.1", "*.0.0.1"])
def test_a_host_without_a_port_allows_every_port(server, allowed):
    server.replies["/v"] = [VIDEO]
    assert server.get(allowed_hosts=[allowed]) == b"video"


def test_every_redirect_is_held_to_the_allow_list(server, serve, tmp_path):
    other = serve()
    other.replies["/v"] = [VIDEO]
    server.replies["/v"] = [redirect("/next")]
    server.replies["/next"] = [redirect(f"{other.url}/v")]
    with refused("not_allowed", other.host):
        server.get()
    with refused("not_allowed"):
        get(f"http://{server.host}@{other.host}/v", allowed_hosts=[server.host])
    assert other.requests == []
    assert server.get(allowed_hosts=[server.host, other.host]) == b"video"

    server.replies["/v"] = [redirect(tmp_path.as_uri())]
    with refused("bad_uri"):
        server.get()
    server.replies["/v"] = [redirect("/v")]
    with refused("fetch_failed", "redirects"):
        server.get()


def test_credentials_and_cookies_stay_with_their_job_and_host(server, serve):
    other = serve()
    other.replies["/v"] = [VIDEO]
    server.replies["/v"] = [redirect(f"{other.url}/v", **{"set-cookie": "session=1"})]
    for user in ("user:secret@", ""):
        get(f"http://{user}{server.host}/v", allowed_hosts=[server.host, other.host])
    first, *later = (headers for _, headers in server.requests + other.requests)
    assert "authorization" in first
    assert not any("authorization" in headers or "cookie" in headers for headers in later)


@pytest.mark.parametrize(
    "failure", [(500,), (503,), (429,), hang_up, (200, b"vid", {"content-length": 5})]
)
def test_passing_failures_are_retried_with_back_off(server, failure):
    server.replies["/v"] = [failure, failure, VIDEO]
    began = time.monotonic()
    assert server.get(fetch_backoff_s=0.02) == b"video"
    assert time.monotonic() - began >= 0.02 + 0.04


@pytest.mark.parametrize(
    ("status", "code"), [(404, "not_found"), (403, "access_denied"), (206, "fetch_failed")]
)
def test_lasting_failures_are_not_retried(server, status, code):
    server.replies["/v"] = [(status,), VIDEO]
    with refused(code, str(status)):
        server.get()


def test_one_broken_object_on_a_working_host_is_the_jobs_fault(server):
    server.replies["/v"] = [(500,)]
    with refused("fetch_failed", "500"):
        server.get()


def test_a_host_that_recovers_just_too_late_is_not_the_jobs_fault(server):
    server.replies["/v"], server.replies["/"] = [(500,)], [(500,), (404,)]
    with pytest.raises(OutageError):
        server.get()


def test_the_only_store_is_awaited_for_ever_and_one_of_several_is_not(server, tmp_path):
    server.replies["/v"] = server.replies["/"] = [hang_up]
    for _ in range(2):
        with pytest.raises(OutageError, match=server.host):
            server.get(max_outage_s=0)
    with pytest.raises(OutageError):
        server.get(allowed_paths=[tmp_path])
    with refused("fetch_failed", "MAX_OUTAGE_S"):
        server.get(allowed_paths=[tmp_path], max_outage_s=0)

    server.replies["/v"] = [VIDEO, hang_up]
    server.get()
    with pytest.raises(OutageError):
        server.get(allowed_paths=[tmp_path], max_outage_s=0)


def test_a_busy_object_is_awaited_for_a_time(server):
    server.replies["/v"] = [(503,)]
    with pytest.raises(OutageError):
        server.get(max_outage_s=0)
    with refused("fetch_failed", "MAX_OUTAGE_S"):
        server.get(max_outage_s=0)


@pytest.mark.parametrize(
    "reply",
    [
        (200, b"", {"content-length": 10**12}),
        (200, bytes(5000), {}),
        (200, gzip.compress(bytes(5000)), {"content-encoding": "gzip"}),
    ],
    ids=["declared", "undeclared", "compressed"],
)
def test_the_byte_limit(server, reply):
    server.replies["/v"] = [reply]
    with refused("too_large"):
        server.get(max_bytes=1000)


def test_the_time_limits(server):
    def drip(handler):
        handler.answer(200, b"", {})
        for _ in range(200):
            handler.wfile.write(b"x")
            time.sleep(0.01)

    server.replies["/v"] = [drip]
    with refused("timeout", "MAX_FETCH_S"):
        server.get(max_fetch_s=0.1)
    server.replies["/v"] = [lambda _: time.sleep(5), VIDEO]
    began = time.monotonic()
    assert server.get(fetch_stall_s=0.3) == b"video" and time.monotonic() - began < 4


def test_certificates_are_verified(serve, certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate / "both.pem")
    server = serve(tls)
    server.replies["/v"] = [VIDEO]
    with pytest.raises(OutageError, match="CERTIFICATE_VERIFY_FAILED"):
        get(f"{server.url}/v", allowed_hosts=[server.host])
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate / "cert.pem"))
    http._client.cache_clear()
    assert get(f"{server.url}/v", allowed_hosts=[server.host]) == b"video"
    http._client.cache_clear()


@pytest.mark.parametrize("reply", [(403,), (500,), (503,), hang_up, redirect("/v?sig=hush")])
def test_secrets_reach_no_message_or_log(server, caplog, reply):
    caplog.set_level(logging.DEBUG)
    server.replies["/v"] = [reply]
    uri = f"http://user:hush@{server.host}/v?sig=hush"
    with pytest.raises((JobError, OutageError)) as caught:
        get(uri, allowed_hosts=[server.host])
    assert "hush" not in caplog.text + "".join(traceback.format_exception(caught.value))
