"""Chat completions from an OpenAI-compatible server, with retries and a token count.

A server's messages can quote the reports or the key, so none is ever passed on.
"""

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any, NoReturn

import httpx2
import openai
from pydantic import BaseModel, Field, ValidationError

from metricval.errors import InputError
from metricval.metrics.llm.endpoint import (
    API_KEY_VARIABLE,
    URL_HINT,
    Endpoint,
    suppress_transport_logs,
)

CONNECT_TIMEOUT_SECONDS = 10.0
# A local server queues concurrent requests, and a reasoning model can take minutes for one.
REQUEST_TIMEOUT_SECONDS = 600.0
# openai retries timeouts, 429 and 5xx, with exponential backoff or after `Retry-After`.
MAX_RETRIES = 4
MAX_CONSECUTIVE_FAILURES = 10

_KEY_HINT = f"Set {API_KEY_VARIABLE} to a key that may use the model."
_PATH_HINT = f"Check `judge_model=`. {URL_HINT}"
# The statuses that do not depend on the pair.
_FATAL_STATUS_HINTS = {
    401: _KEY_HINT,
    403: _KEY_HINT,
    404: _PATH_HINT,
    405: URL_HINT,
} | dict.fromkeys(range(300, 400), "Redirects are not followed. Set `judge_url=` to the final URL.")


class RequestError(Exception):
    """One request gave no usable reply. The message is a fixed phrase, fit for a note."""


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class ChatClient:
    """A thread-safe client that tells a failed request from a wrong configuration.

    If a request is rejected before any has succeeded, or after `MAX_CONSECUTIVE_FAILURES`, it sends
    `probe_request`, which has no report text. If that fails too, the pairs are not the cause.
    """

    def __init__(self, endpoint: Endpoint, model: str, probe_request: Mapping[str, Any]) -> None:
        self._endpoint = endpoint
        self._model = model
        self._probe_request = probe_request
        self._lock = threading.Lock()
        self._probe_lock = threading.Lock()
        self._client: openai.OpenAI | None = None
        self._failure_count = 0
        self._fatal_message = ""
        self.usage: Counter[str] = Counter()

    def connect(self) -> None:
        """Reset the counts, and raise `InputError` without a retry if the server is unreachable."""
        self.usage.clear()
        self._failure_count = 0
        self._fatal_message = ""
        self._client = openai.OpenAI(
            # `Endpoint` sets the real header. Without a value, openai would read OPENAI_API_KEY.
            api_key="unused",
            base_url=self._endpoint.url,
            timeout=httpx2.Timeout(REQUEST_TIMEOUT_SECONDS, connect=CONNECT_TIMEOUT_SECONDS),
            max_retries=MAX_RETRIES,
            http_client=self._endpoint.create_http_client(),
        )
        options: Any = {"max_retries": 0, "timeout": CONNECT_TIMEOUT_SECONDS}
        try:
            with suppress_transport_logs():
                self._client.get("/models", cast_to=httpx2.Response, options=options)
        except openai.APIError as error:
            # Any response will do, because not every server or key permits listing the models.
            causes = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
            if isinstance(error.__cause__, causes):
                raise InputError(
                    f"llm_judge could not connect ({type(error.__cause__).__name__}). Check that "
                    f"the server is running. {URL_HINT}"
                ) from None

    def close(self) -> None:
        """Close the connections, so that no pending request is retried."""
        self._fatal_message = "llm_judge was stopped."
        if self._client:
            with suppress_transport_logs():
                self._client.close()

    def request_content(self, request: Mapping[str, Any]) -> str:
        """Return the reply's text. Raise `RequestError`, or `InputError` if no request can work."""
        try:
            choice = self._send_request(request)
        except (openai.APIError, ValidationError) as error:
            self._check_server(error)
            raise RequestError(_describe_failure(error)) from None
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise RequestError("refused")
        if choice.finish_reason == "length":
            raise RequestError("truncated reply")
        return choice.message.content or ""

    def _send_request(self, request: Mapping[str, Any]) -> _Choice:
        if self._fatal_message:
            raise InputError(self._fatal_message) from None
        assert self._client
        with suppress_transport_logs():
            body = {"model": self._model, **request}
            response = self._client.post("/chat/completions", cast_to=httpx2.Response, body=body)
        completion = _Completion.model_validate_json(response.content)
        usage = completion.usage.model_dump(exclude_none=True) if completion.usage else {}
        with self._lock:
            self._failure_count = 0
            self.usage.update(replies=1, replies_with_usage=int(len(usage) == 2), **usage)
        return completion.choices[0]

    def _check_server(self, error: Exception) -> None:
        """Raise `InputError` if `error` is not specific to its request."""
        if getattr(error, "status_code", None) in _FATAL_STATUS_HINTS:
            self._raise_fatal_error(error)
        is_transient = isinstance(error, openai.APIConnectionError | openai.RateLimitError)
        with self._probe_lock:
            with self._lock:
                self._failure_count += 1
                is_persistent = self._failure_count >= MAX_CONSECUTIVE_FAILURES
            if is_persistent or not (is_transient or self.usage["replies"]):
                try:
                    self._send_request(self._probe_request)
                except (openai.APIError, ValidationError) as probe_error:
                    self._raise_fatal_error(probe_error)

    def _raise_fatal_error(self, error: Exception) -> NoReturn:
        hint = "Check the server and any rate limit or quota, and run again: the cache is kept."
        if isinstance(error, ValidationError):
            hint = URL_HINT
        elif isinstance(error, openai.APIStatusError) and error.status_code != 429:
            hint = _FATAL_STATUS_HINTS.get(error.status_code) or (
                "Check `judge_model=` and the server's log. The model must accept temperature 0 "
                "and a JSON schema as its response_format."
            )
        self._fatal_message = f"llm_judge stopped: {_describe_failure(error)}. {hint}"
        raise InputError(self._fatal_message) from None


def _describe_failure(error: Exception) -> str:
    if isinstance(error, openai.APIStatusError):
        return f"HTTP {error.status_code}"
    if isinstance(error, openai.APITimeoutError):
        return "timeout"
    return "connection error" if isinstance(error, openai.APIError) else "not a chat completion"
