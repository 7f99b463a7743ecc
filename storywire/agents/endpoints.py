"""/metrics, /healthz and /readyz."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from storywire.errors import StorywireError
from storywire.settings import Settings

Probe = Callable[[], list[str]]  # what is wrong


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *arguments: Any) -> None:
        """Probes come every few seconds."""


@contextmanager
def endpoints(settings: Settings, probes: Mapping[str, Probe]) -> Iterator[None]:
    """Served for the length of the block, if `metrics_port` is set."""
    if not settings.metrics_port:
        yield
        return
    metrics = make_wsgi_app()

    def answer(request: Any, start: Any) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return metrics(request, start)  # type: ignore[no-any-return]
        status, lines = "404 Not Found", ["/metrics", *probes]
        if path in probes:
            lines = probes[path]()
            status = "503 Service Unavailable" if lines else "200 OK"
        start(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{line}\n".encode() for line in lines or ["ok"]]

    address = settings.metrics_host, settings.metrics_port
    try:
        server = make_server(*address, answer, ThreadingWSGIServer, _QuietHandler)
    except OSError as error:
        cause = error.strerror
        raise StorywireError(
            f"Cannot serve metrics at {address[0]}:{address[1]}: {cause}."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
