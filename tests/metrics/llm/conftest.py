import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.metrics.llm.replies import build_reply
from tests.metrics.support import build_pairs, score_pairs


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        candidate = json.loads(body["messages"][0]["content"].split("\n")[-1])["candidate"]
        self.server.requests.append({"path": self.path, "headers": dict(self.headers), **body})
        self.server.candidates.append(candidate)
        status, headers, reply = self.server.create_reply(candidate)
        content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Length": len(content), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class ChatServer(ThreadingHTTPServer):
    """A loopback server. `create_reply` maps a candidate to the status, headers and body."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ChatHandler)
        self.requests = []
        self.candidates = []
        self.create_reply = lambda candidate: build_reply()
        url = f"http://127.0.0.1:{self.server_port}/URLMARKER/v1"
        self.options = {"judge_url": url, "judge_model": "test-model"}

    def score_candidates(self, *candidates, metrics=("llm_judge",), **options):
        pairs = build_pairs(["The lungs are clear."] * len(candidates), list(candidates))
        return score_pairs(pairs, *metrics, **self.options | options)


@pytest.fixture(autouse=True)
def client_module(monkeypatch):
    """The client's module, with no key and with a backoff of 1 ms."""
    pytest.importorskip("openai")
    from metricval.metrics.llm import client

    monkeypatch.delenv("METRICVAL_JUDGE_API_KEY", raising=False)
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)
    return client


@pytest.fixture
def server():
    with ChatServer() as chat_server:
        threading.Thread(target=chat_server.serve_forever, args=(0.01,), daemon=True).start()
        yield chat_server
        chat_server.shutdown()
