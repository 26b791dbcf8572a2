"""The judge's server, and an HTTP client that sends requests only there and logs none of them."""

import ipaddress
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import httpx2

from metricval.errors import InputError

API_KEY_VARIABLE = "METRICVAL_JUDGE_API_KEY"
URL_HINT = "`judge_url=` must be the server's base URL, such as http://localhost:8000/v1."

# These log the URL, the host or the response headers.
_TRANSPORT_LOGGERS = (
    "httpx2", "httpcore2.connection", "httpcore2.http11", "httpcore2.http2", "httpcore2.proxy",
    "httpcore2.socks",
)  # fmt: skip
_is_logging_enabled = ContextVar("is_logging_enabled", default=True)


@dataclass(frozen=True, repr=False)
class Endpoint:
    """A validated base URL and API key. Neither may appear in a message."""

    url: httpx2.URL
    api_key: str

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.url.host).is_loopback
        except ValueError:
            return self.url.host == "localhost"

    def create_http_client(self) -> httpx2.Client:
        """Return a client that follows no redirect, and uses no proxy for a loopback host."""
        return httpx2.Client(
            follow_redirects=False,
            trust_env=not self.is_loopback,
            limits=httpx2.Limits(max_connections=None),
            event_hooks={"request": [self._replace_headers]},
        )

    def _replace_headers(self, request: httpx2.Request) -> None:
        """Drop the headers that openai derives from OPENAI_* variables, which may hold secrets."""
        headers = {
            "Host": self.url.netloc.decode(),
            "User-Agent": "metricval",
            "Accept": "application/json",
        }
        if body := request.read():
            headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
        if self.api_key:
            headers["Authorization"] = f"Bearer {self.api_key}"
        request.headers = httpx2.Headers(headers)


def parse_endpoint(url: str, allow_remote: bool) -> Endpoint:
    """Validate `url` with the transport's own parser, and read the key from the environment."""
    try:
        parsed = httpx2.URL(str(url).strip().rstrip("/"))
    except httpx2.InvalidURL, ValueError:
        raise InputError(URL_HINT) from None
    if parsed.scheme not in ("http", "https") or not parsed.host or (parsed.port or 0) > 65535:
        raise InputError(URL_HINT)
    if parsed.userinfo or parsed.query or parsed.fragment:
        raise InputError(
            "`judge_url=` must have no user name, password, query or fragment. Put the key in "
            f"{API_KEY_VARIABLE}."
        )
    endpoint = Endpoint(parsed, os.environ.get(API_KEY_VARIABLE, "").strip())
    if not (endpoint.api_key.isascii() and endpoint.api_key.isprintable()):
        raise InputError(f"{API_KEY_VARIABLE} must contain only printable ASCII characters.")
    if not (endpoint.is_loopback or allow_remote):
        raise InputError(
            "The host of `judge_url=` is not localhost or a loopback address, so the reports would "
            "leave this machine. Data use agreements, such as PhysioNet's, may forbid that. If "
            "yours permits it, set `allow_remote=True`."
        )
    return endpoint


@contextmanager
def suppress_transport_logs() -> Iterator[None]:
    """Discard the HTTP libraries' log records from the current thread only."""
    for name in _TRANSPORT_LOGGERS:
        logging.getLogger(name).addFilter(_filter_record)
    token = _is_logging_enabled.set(False)
    try:
        yield
    finally:
        _is_logging_enabled.reset(token)


def _filter_record(_: logging.LogRecord) -> bool:
    return _is_logging_enabled.get()
