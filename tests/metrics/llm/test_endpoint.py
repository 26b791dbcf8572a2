"""Where requests go, and what is disclosed. Other hosts exist only in a mocked transport."""

import logging
import os
import traceback
from pathlib import Path

import pytest

import metricval as mv
from metricval import InputError
from tests.metrics.llm.replies import build_error, build_reply
from tests.metrics.support import build_pairs, score_pairs

httpx2 = pytest.importorskip("httpx2")
MARKERS = ("KEYMARKER", "URLMARKER", "TEXTMARKER", "127.0.0.1")


class MockedTransport:
    """Replaces every HTTP transport, so that no socket is opened."""

    def __init__(self):
        self.requests = []
        self.pool_types = set()
        self.reply = build_reply()

    def handle_request(self, transport, request):
        self.requests.append(request)
        self.pool_types.add(type(transport._pool).__name__)
        status, headers, body = self.reply
        return httpx2.Response(status, headers=headers, json=body)


@pytest.fixture
def transport(monkeypatch):
    mocked = MockedTransport()
    monkeypatch.setattr(
        httpx2.HTTPTransport, "handle_request", lambda *arguments: mocked.handle_request(*arguments)
    )
    return mocked


def score_at(url, **options):
    options = {"judge_url": url, "judge_model": "model"} | options
    return score_pairs(build_pairs(["a"], ["b"]), "llm_judge", **options).frame["llm_judge"].item()


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST:8000", "127.0.0.1", "127.1.2.3", "[::1]:80"]
)
def test_loopback_host_needs_no_permission(transport, host):
    assert score_at(f"http://{host}/v1/") == 0.75
    assert transport.requests[-1].url.path == "/v1/chat/completions"


@pytest.mark.parametrize(
    "host",
    ["judge.invalid", "localhost.invalid", "127.0.0.1.invalid", "192.0.2.1", "[2001:db8::1]"],
)
def test_other_host_needs_allow_remote(transport, host):
    with pytest.raises(InputError, match=r"Data use agreements.*`allow_remote=True`") as error:
        score_at(f"https://{host}/v1")
    assert host not in str(error.value)
    assert not transport.requests
    assert score_at(f"https://{host}/v1", allow_remote=True) == 0.75


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        (None, {}, "requires `judge_url=` and `judge_model=`"),
        ("http://localhost/v1", {"judge_model": None}, "requires `judge_url=`"),
        ("http://localhost/v1", {"judge_concurrency": 0}, "`judge_concurrency=`"),
        ("localhost:8000/URLMARKER", {}, "base URL"),
        ("http://localhost:URLMARKER/v1", {}, "base URL"),
        ("http://localhost:99999/v1", {}, "base URL"),
        ("http://localhost@judge.invalid/URLMARKER", {}, "no user name"),
        ("http://localhost/v1?key=URLMARKER", {}, "no user name"),
    ],
)
def test_invalid_options_are_rejected_before_any_request(transport, url, options, message):
    with pytest.raises(InputError, match=message) as error:
        score_at(url, **options)
    assert "URLMARKER" not in str(error.value)
    assert not transport.requests


def test_key_that_cannot_be_a_header_is_rejected(transport, monkeypatch):
    monkeypatch.setenv("METRICVAL_JUDGE_API_KEY", "KEY\nMARKER")
    with pytest.raises(InputError, match="printable ASCII"):
        score_at("http://localhost/v1")


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_redirect_is_not_followed(transport, status):
    transport.reply = build_error(status, Location="http://judge.invalid/v1/chat/completions")
    with pytest.raises(InputError, match="Redirects are not followed"):
        score_at("http://localhost/v1")
    assert {request.url.host for request in transport.requests} == {"localhost"}


@pytest.mark.parametrize(
    ("host", "pool_type"), [("localhost", "ConnectionPool"), ("judge.invalid", "HTTPProxy")]
)
def test_proxy_applies_only_to_a_remote_host(transport, monkeypatch, host, pool_type):
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, "http://proxy.invalid:3128")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    score_at(f"http://{host}/v1", allow_remote=True)
    assert transport.pool_types == {pool_type}


@pytest.mark.parametrize(("key", "header"), [("", None), (" secret\n", "Bearer secret")])
def test_openai_variables_are_not_used(transport, monkeypatch, key, header):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "AMBIENT")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://AMBIENT.invalid/v1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: AMBIENT\nX-Key: AMBIENT")
    monkeypatch.setenv("METRICVAL_JUDGE_API_KEY", key)
    assert score_at("http://localhost/v1") == 0.75
    for request in transport.requests:
        assert request.headers.get("Authorization") == header
        assert "ambient" not in f"{request.url}{request.headers.raw}".lower()


@pytest.fixture
def marked_pairs(monkeypatch, caplog):
    monkeypatch.setenv("METRICVAL_JUDGE_API_KEY", "KEYMARKER")
    for name in ("", "openai", "httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, name)
    return build_pairs(["TEXTMARKER"] * 3, [f"TEXTMARKER {index}" for index in range(3)])


def list_disclosed_markers(*texts):
    cache_files = Path(os.environ["METRICVAL_CACHE"]).iterdir()
    text = " ".join([*texts, *(path.read_text("latin-1") for path in cache_files)])
    return [marker for marker in MARKERS if marker in text]


def test_failed_pairs_disclose_no_key_url_or_text(server, marked_pairs, caplog, capsys):
    echo = " ".join(MARKERS)
    replies = [build_error(500, echo, Echo=echo), build_reply(echo), build_reply()]
    server.create_reply = lambda text: replies[int(text[-1]) if text[-1].isdigit() else 2]
    scores = mv.score(marked_pairs, ["llm_judge"], **server.options)
    assert scores["llm_judge"].to_list() == [None, None, 0.75]
    assert server.requests[0]["headers"]["Authorization"] == "Bearer KEYMARKER"
    assert "has no score for 2" in caplog.text
    assert not list_disclosed_markers(caplog.text, *capsys.readouterr())


@pytest.mark.parametrize("status", [400, 401, 404])
def test_traceback_discloses_no_key_url_or_text(server, marked_pairs, caplog, status):
    server.create_reply = lambda _: build_error(status, " ".join(MARKERS))
    with pytest.raises(InputError) as error:
        mv.score(marked_pairs, ["llm_judge"], **server.options)
    assert not list_disclosed_markers(caplog.text, *traceback.format_exception(error.value))


@pytest.mark.slow
def test_results_directory_discloses_no_key_url_or_text(server, marked_pairs, cli):
    candidates = [f"TEXTMARKER {index}" for index in range(12)]
    references = [f"TEXTMARKER reference {index}" for index in range(12)]
    build_pairs(references, candidates, errors=[0, 1, 2] * 4).write_csv("pairs.csv")
    flags = ["--judge-url", server.options["judge_url"], "--judge-model", "test-model"]
    flags += ["--metrics", "llm_judge,bleu2", "--errors", "errors", "--resamples", 100]
    status, output = cli("validate", "pairs.csv", *flags, "--out", "results")
    assert status == 0, output
    contents = [path.read_text("latin-1") for path in Path("results").rglob("*") if path.is_file()]
    assert "test-model" in " ".join(contents)
    assert not list_disclosed_markers(output, *contents)
