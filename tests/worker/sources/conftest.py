import os
import threading
from collections import defaultdict
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from facesift.worker.sources import s3


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        script = self.server.replies[self.path.partition("?")[0]]
        reply = script.pop(0) if len(script) > 1 else script[0]
        with suppress(ConnectionError):
            reply(self) if callable(reply) else self.answer(*reply)

    do_HEAD = do_GET

    def answer(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"content-length": len(body)} if headers is None else headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    """Starts loopback servers. `replies[path]` is played in turn, and its last entry repeats."""
    with ExitStack() as stack:

        def start(tls=None):
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.replies, server.requests = defaultdict(lambda: [(404,)]), []
            server.host = f"127.0.0.1:{server.server_port}"
            server.url = f"http{'s' if tls else ''}://{server.host}"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No proxy, and credentials of our own, so that boto3 looks nowhere else."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "moderation")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "correct-horse")
    s3._connect.cache_clear()
