"""Retries, failures, concurrency and resumption, against a loopback server."""

import socket
import threading

import pytest

from metricval import InputError
from tests.metrics.llm.replies import build_error, build_reply, format_judgement

MANY_CANDIDATES = [f"Candidate {index}." for index in range(60)]


def get_note(scores, code):
    (note,) = [note for note in scores.notes if note.code == code]
    return note


def test_each_distinct_pair_costs_one_request_and_its_tokens_are_counted(server):
    scores = server.score_candidates("a", "b", "a")
    assert scores.frame["llm_judge"].to_list() == [0.75] * 3
    assert sorted(server.candidates) == ["a", "b"]
    assert "200 prompt tokens and 14 completion tokens" in get_note(scores, "judge_tokens")
    request = server.requests[0]
    assert request["path"] == "/URLMARKER/v1/chat/completions"
    assert (request["model"], request["temperature"]) == ("test-model", 0)
    assert request["response_format"]["type"] == "json_schema"


def test_server_without_usage_is_not_reported_as_free(server):
    server.create_reply = lambda _: (200, {}, build_reply()[2] | {"usage": None})
    assert "with a token count: 0" in get_note(server.score_candidates("a"), "judge_tokens")


def test_requests_run_at_the_given_concurrency_and_keep_their_rows(server):
    barrier = threading.Barrier(3, timeout=30)
    slots = threading.Semaphore(3)

    def create_reply(candidate):
        if not slots.acquire(blocking=False):
            return build_error(401)
        barrier.wait()
        slots.release()
        return build_reply(format_judgement(1, ["false_finding"] * int(candidate)))

    server.create_reply = create_reply
    scores = server.score_candidates(*"123456789", judge_concurrency=3)
    assert scores.frame["llm_significant"].to_list() == list(range(1, 10))


def test_rate_limit_is_retried_after_the_stated_delay(server, monkeypatch):
    delays = []
    monkeypatch.setattr("time.sleep", delays.append)
    replies = [build_error(429, **{"Retry-After": "17"}), build_error(503), build_reply()]
    server.create_reply = lambda _: replies.pop(0)
    assert server.score_candidates("a").frame["llm_judge"].to_list() == [0.75]
    assert sum(delays) == pytest.approx(17, abs=0.5)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (build_error(429), "HTTP 429"),
        (build_error(500), "HTTP 500"),
        (build_error(400, "context length exceeded"), "HTTP 400"),
        (build_reply(finish_reason="length"), "truncated reply"),
        (build_reply(finish_reason="content_filter"), "refused"),
        (build_reply("", refusal="No."), "refused"),
        (build_reply("No errors."), "invalid reply"),
        ((200, {}, "<html>"), "not a chat completion"),
    ],
)
def test_failed_request_costs_one_pair_and_is_the_only_one_repeated(server, reply, reason):
    server.create_reply = lambda candidate: reply if candidate == "a" else build_reply()
    scores = server.score_candidates("a", "b", "c", judge_concurrency=1)
    assert set(scores.frame.row(0)) == {None}
    assert scores.frame["llm_judge"].to_list() == [None, 0.75, 0.75]
    assert f"({reason}: 1)" in get_note(scores, "judge_failures")
    server.candidates.clear()
    server.create_reply = lambda _: build_reply(f"```json\n{format_judgement(1)}\n```")
    assert server.score_candidates("a", "b", "c").frame["llm_judge"].to_list() == [0.5, 0.75, 0.75]
    assert server.candidates == ["a"]


def test_timeout_is_retried_and_then_costs_one_pair(server, client_module, monkeypatch):
    monkeypatch.setattr(client_module, "REQUEST_TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(client_module, "MAX_RETRIES", 1)
    finished = threading.Event()

    def create_reply(candidate):
        if candidate == "a":
            finished.wait(30)
        return build_reply()

    server.create_reply = create_reply
    scores = server.score_candidates("a", "b")
    finished.set()
    assert scores.frame["llm_judge"].to_list() == [None, 0.75]
    assert server.candidates.count("a") == 2
    assert "timeout: 1" in get_note(scores, "judge_failures")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (build_error(401), "HTTP 401.*METRICVAL_JUDGE_API_KEY"),
        (build_error(403), "HTTP 403.*METRICVAL_JUDGE_API_KEY"),
        (build_error(404), "HTTP 404.*`judge_model=`.*`judge_url=`"),
        (build_error(400), "HTTP 400.*`judge_model=`"),
        ((200, {}, "<html>"), "not a chat completion.*`judge_url=`"),
    ],
)
def test_wrong_configuration_stops_the_run_at_once(server, reply, message):
    server.create_reply = lambda _: reply
    with pytest.raises(InputError, match=message):
        server.score_candidates(*MANY_CANDIDATES, judge_concurrency=2)
    assert len(server.requests) <= 3


def test_closed_port_stops_the_run(server):
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused_socket.getsockname()[1]}/v1"
        with pytest.raises(InputError, match="could not connect") as error:
            server.score_candidates("a", judge_url=url)
    assert "127.0.0.1" not in str(error.value)


def test_outage_stops_the_run_and_the_next_run_resumes(server, client_module, monkeypatch):
    monkeypatch.setattr(client_module, "MAX_RETRIES", 0)
    server.create_reply = lambda _: build_reply() if len(server.requests) <= 5 else build_error(429)
    with pytest.raises(InputError, match=r"HTTP 429.*run again"):
        server.score_candidates(*MANY_CANDIDATES, judge_concurrency=1)
    assert len(server.requests) == 5 + client_module.MAX_CONSECUTIVE_FAILURES + 1
    server.candidates.clear()
    server.create_reply = lambda _: build_reply()
    assert server.score_candidates(*MANY_CANDIDATES).frame["llm_judge"].null_count() == 0
    assert set(server.candidates) == set(MANY_CANDIDATES[5:])


def test_consecutive_rejected_pairs_do_not_stop_a_working_server(server):
    server.create_reply = lambda text: build_error(400) if "Candidate" in text else build_reply()
    scores = server.score_candidates(*MANY_CANDIDATES[:25], "a", judge_concurrency=1)
    assert scores.frame["llm_judge"].to_list() == [None] * 25 + [0.75]


def test_cache_key_has_the_model_and_the_url_but_the_signature_only_the_model(server):
    signature = server.score_candidates("a").signatures["llm_judge"]
    assert not server.score_candidates("a").notes
    assert len(server.requests) == 1
    other_url = server.options["judge_url"].replace("URLMARKER", "other")
    assert server.score_candidates("a", judge_url=other_url).signatures["llm_judge"] == signature
    assert server.score_candidates("a", judge_model="other").signatures["llm_judge"] != signature
    assert len(server.requests) == 3
    assert "model:test-model|prompt:" in signature
