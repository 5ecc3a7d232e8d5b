"""Downloads from the allowed hosts. Messages name the host alone: a path can hold a token."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

from facesift.worker.errors import JobError
from facesift.worker.settings.inputs import InputSettings
from facesift.worker.sources.redact import redact
from facesift.worker.sources.retry import BUSY_STATUSES, PassingError, outages

_MAX_REDIRECTS = 10
_CODES = {401: "access_denied", 403: "access_denied", 404: "not_found", 410: "not_found"}

# Below this level they log each URL in full.
for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


@contextmanager
def get(uri: str, settings: InputSettings) -> Iterator[tuple[int, Iterator[bytes]]]:
    client = _client(settings.fetch_stall_s)
    try:
        request = client.build_request("GET", uri)
        for _ in range(_MAX_REDIRECTS + 1):
            url = request.url
            _check_allowed(url, settings)
            with closing(client.send(request, stream=True)) as response:
                if response.next_request:
                    request = response.next_request
                    continue
                _check_status(response, settings)
                yield int(response.headers.get("content-length", 0)), response.iter_bytes()
                return
        raise JobError("fetch_failed", f"The uri redirects over {_MAX_REDIRECTS} times.")
    except (httpx.InvalidURL, UnicodeError):
        raise JobError("bad_uri", "The uri is not a valid URL.") from None
    except httpx.RequestError as error:
        raise _passing(url, f"failed: {redact(repr(error))}", settings) from None


@cache
def _client(stall_s: float) -> httpx.Client:
    return httpx.Client(
        timeout=stall_s,
        headers={"accept-encoding": "identity", "user-agent": "facesift"},
        # One job's cookies must not open a door for the next.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


def _address(url: httpx.URL) -> str:
    host = f"[{url.host}]" if ":" in url.host else url.host
    return f"{host}:{url.port or (443 if url.scheme == 'https' else 80)}"


def _check_allowed(url: httpx.URL, settings: InputSettings) -> None:
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 1) < 2**16:
        raise JobError("bad_uri", "The uri, or a redirect from it, is not an http(s) URL.")
    address = _address(url)
    for allowed in settings.allowed_hosts:
        pattern = allowed.lower().replace("[", "[[]")
        if fnmatchcase(address, pattern) or fnmatchcase(address.rpartition(":")[0], pattern):
            return
    raise JobError("not_allowed", f"{address} is not in FACESIFT_ALLOWED_HOSTS.")


def _check_status(response: httpx.Response, settings: InputSettings) -> None:
    status, url = response.status_code, response.url
    if status >= 500 or status in (408, 429):
        raise _passing(url, f"answered HTTP {status}", settings, busy=status in BUSY_STATUSES)
    outages.end(_address(url))
    if status != 200:
        code = _CODES.get(status, "fetch_failed")
        raise JobError(code, f"{_address(url)} answered HTTP {status}.")


def _passing(
    url: httpx.URL, what: str, settings: InputSettings, busy: bool = False
) -> PassingError:
    def answers() -> bool:
        try:
            root = f"{url.scheme}://{_address(url)}/"
            with _client(settings.fetch_stall_s).stream("GET", root) as response:
                return response.status_code < 500
        except httpx.RequestError:
            return False

    sources = [*settings.allowed_hosts, *settings.allowed_buckets, *settings.allowed_paths]
    expendable = len(sources) > 1 or "*" in settings.allowed_hosts[0]
    address = _address(url)
    return PassingError(f"{address} {what}", address, answers, busy=busy, expendable=expendable)
