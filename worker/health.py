"""Liveness, readiness and metrics over HTTP."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from facesift.worker import metrics
from facesift.worker.errors import SetupError
from facesift.worker.settings import Settings

DEFAULT_PORT = 9464
STUCK_S = 90.0


class Health:
    """A service's outage makes a worker unready but leaves it alive: a restart would not help."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._problem: str | None = "loading and checking the engines"
        self._reported_s: float | None = None
        self._engine: tuple[float, str] | None = None

    def report(self, problem: str | None) -> None:
        """The consumer's sign of life, with what keeps it from working, if anything does."""
        self._problem, self._reported_s = problem, self._clock()

    def report_engine(self, problem: str | None) -> None:
        """A GPU that keeps failing may need a new process, so that ends liveness too."""
        self._engine = (self._engine or (self._clock(), problem)) if problem else None

    def not_live(self) -> str | None:
        long_ago_s = self._clock() - STUCK_S
        if self._reported_s is not None and self._reported_s < long_ago_s:
            return f"the consumer has not turned for {STUCK_S:.0f} s"
        return engine[1] if (engine := self._engine) and engine[0] < long_ago_s else None

    def not_ready(self) -> str | None:
        return self.not_live() or (engine[1] if (engine := self._engine) else self._problem)


def serve(health: Health, settings: Settings) -> ThreadingHTTPServer:
    """Answers /livez, /readyz and /metrics from a thread of its own."""
    checks = {"/livez": health.not_live, "/readyz": health.not_ready}
    metrics.READY.set_function(lambda: health.not_ready() is None)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, kind = self.path.partition("?")[0], "text/plain; charset=utf-8"
            if path == "/metrics":
                status, body, kind = 200, generate_latest(), CONTENT_TYPE_LATEST
            elif path in checks:
                problem = checks[path]()
                status, body = 503 if problem else 200, f"{problem or 'ok'}\n".encode()
            else:
                status, body = 404, b"try /livez, /readyz or /metrics\n"
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            """Probes are not worth a line each."""

    host = settings.http_host
    for port in (DEFAULT_PORT, 0) if settings.http_port is None else (settings.http_port,):
        try:
            server = ThreadingHTTPServer((host, port), Handler)
        except OSError as error:
            problem = f"cannot listen on {host}:{port} ({error.strerror})"
        else:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            return server
    raise SetupError(f"{problem}: change FACESIFT_HTTP_HOST or FACESIFT_HTTP_PORT")
