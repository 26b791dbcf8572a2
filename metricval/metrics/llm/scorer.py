"""Score each pair with one request, and report the failures and the tokens used."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from numbers import Integral

import polars as pl

from metricval.errors import InputError
from metricval.metrics.llm.client import ChatClient, RequestError
from metricval.metrics.llm.endpoint import URL_HINT, parse_endpoint
from metricval.metrics.llm.prompt import build_request, parse_judgement
from metricval.metrics.spec import LoaderContext, Scorer, build_signature
from metricval.notes import Note

_MAX_CONCURRENCY = 1024
_PROBE_PAIR = ("The lungs are clear.", "Small left pleural effusion.")


class Judge:
    """The batch function, for batches of one pair. Its copies share the client and the counts."""

    def __init__(self, client: ChatClient, output_names: Sequence[str]) -> None:
        self._client = client
        self._schema = dict.fromkeys(output_names, pl.Float64)
        self._failure_reasons: list[str] = []

    def __call__(self, batch: pl.DataFrame) -> pl.DataFrame:
        try:
            judgement = parse_judgement(self._client.request_content(build_request(*batch.row(0))))
            if judgement is None:
                raise RequestError("invalid reply")
        except RequestError as error:
            self._failure_reasons.append(str(error))
            return pl.DataFrame([dict.fromkeys(self._schema)], self._schema)
        return pl.DataFrame(
            [dict.fromkeys(self._schema, 0) | judgement.compute_scores()], self._schema
        )

    def build_notes(self, _: pl.DataFrame) -> Iterator[Note]:
        if reasons := Counter(self._failure_reasons):
            counts = ", ".join(f"{reason}: {count:,}" for reason, count in sorted(reasons.items()))
            text = (
                f"llm_judge has no score for {reasons.total():,} of the distinct pairs ({counts}). "
                "They are not cached, so the next run requests them again."
            )
            yield Note("judge_failures", text)
        usage = self._client.usage
        if usage["replies"]:
            text = (
                f"llm_judge used {usage['prompt_tokens']:,} prompt tokens and "
                f"{usage['completion_tokens']:,} completion tokens in this run (replies: "
                f"{usage['replies']:,}; with a token count: {usage['replies_with_usage']:,})."
            )
            yield Note("judge_tokens", text)


def create_scorer(context: LoaderContext) -> Scorer:
    """Validate the judge's options. No request is sent until a pair is found to be uncached."""
    options = context.options
    if not (options.judge_url and options.judge_model):
        raise InputError(f"llm_judge requires `judge_url=` and `judge_model=`. {URL_HINT}")
    concurrency = options.judge_concurrency
    if not (isinstance(concurrency, Integral) and 1 <= concurrency <= _MAX_CONCURRENCY):
        raise InputError(
            f"`judge_concurrency=` must be an integer from 1 to {_MAX_CONCURRENCY:,}, got "
            f"{concurrency}."
        )
    endpoint = parse_endpoint(options.judge_url, options.allow_remote)
    client = ChatClient(endpoint, options.judge_model, build_request(*_PROBE_PAIR))
    judge = Judge(client, [output.name for output in context.spec.outputs])
    template = build_request("", "")
    signature = build_signature(
        model=options.judge_model,
        prompt=_compute_digest(json.dumps(template))[:12],
        temperature=template["temperature"],
    )
    return Scorer(
        judge,
        signature,
        batch_rows=1,
        cached=True,
        threaded=True,
        thread_count=concurrency,
        # Some servers ignore the model's name.
        cache_salt=_compute_digest(str(endpoint.url)),
        load=client.connect,
        close=client.close,
        summarize=judge.build_notes,
    )


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
