"""One RadEval metric each, with a subclass wherever its per-pair values need a correction."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

from metricval.metrics.spec import TRUNCATED_COLUMN

type Results = dict[str, Sequence[float]]


@contextmanager
def replace_attribute(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextmanager
def disable_nltk_download() -> Iterator[None]:
    """RadEval requests NLTK's index whenever it is imported, although only SRR-BERT needs it."""
    import nltk

    with replace_attribute(nltk, "download", lambda *_, **__: True):
        yield


class Evaluator:
    """A RadEval metric whose per-pair values are used unchanged."""

    batch_rows: ClassVar[int | None] = 32
    """None if a score depends on the other rows. Such scores are not cached."""
    input_limit: ClassVar[str] = ""
    """Where RadEval truncates a report, if `score_pairs` returns `TRUNCATED_COLUMN`."""
    null_reason: ClassVar[str] = "RadEval returned none"

    def __init__(self, name: str) -> None:
        with disable_nltk_download():
            from radeval import RadEval

            self._radeval = RadEval(metrics=[name], per_sample=True, show_progress=False)
        self._scorer: Any = getattr(self._radeval, f"{name}_scorer")

    def score_pairs(self, references: list[str], candidates: list[str]) -> Results:
        """Return one list per RadEval key, with NaN for a missing score."""
        return self._radeval(refs=references, hyps=candidates)


class HostedEvaluator(Evaluator):
    # Each reply is paid for, so each is cached on arrival.
    batch_rows = 1


class BertScoreEvaluator(Evaluator):
    input_limit = "the model's token limit"

    def score_pairs(self, references: list[str], candidates: list[str]) -> Results:
        tokenizer = self._scorer.bert_scorer._tokenizer
        is_truncated = [
            max(len(tokenizer.encode(text.strip())) for text in pair) > tokenizer.model_max_length
            for pair in zip(references, candidates, strict=True)
        ]
        return super().score_pairs(references, candidates) | {TRUNCATED_COLUMN: is_truncated}


class GreenEvaluator(Evaluator):
    # The token limit includes a batch's padding, so a long pair would truncate the others' answers.
    batch_rows = 1
    input_limit = "300 words"
    null_reason = "the answer was unreadable, or exceeded the token limit"
    _MAX_WORD_COUNT = 300
    # RadEval reads a missing count as 0. These match the start of each section that it needs.
    _REQUIRED_PATTERNS = (
        r"\[Clinically Significant Errors\]:\s*(No|(?:.+\n)*?.*\([a-f1-6]\) .*: \d+\.)",
        r"\[Matched Findings\]:\s*(No|\d+\.)",
    )

    def __init__(self, name: str) -> None:
        with disable_nltk_download():
            import datasets
            from radeval.metrics.green_score import green

        datasets.disable_progress_bars()
        # With several GPUs, RadEval would load the model again for every call.
        with replace_attribute(green, "GREEN", partial(green.GREEN, num_gpus=1)):
            super().__init__(name)

    def score_pairs(self, references: list[str], candidates: list[str]) -> Results:
        word_count = max(len(text.split()) for text in (*references, *candidates))
        score = self._compute_score(references, candidates)
        return {"green": [score], TRUNCATED_COLUMN: [word_count > self._MAX_WORD_COUNT]}

    def _compute_score(self, references: list[str], candidates: list[str]) -> float:
        try:
            (score,) = super().score_pairs(references, candidates)["green"]
        except ValueError as error:
            # transformers refuses a prompt that already fills the limit.
            if "max_length" in str(error):
                return math.nan
            raise
        (answer,) = self._scorer.completions
        is_readable = all(re.search(pattern, answer) for pattern in self._REQUIRED_PATTERNS)
        return score if is_readable else math.nan


class RateScoreEvaluator(Evaluator):
    # A report without a sentence is dropped, which would misalign every later pair of its batch.
    batch_rows = 1
    null_reason = "the reference has no entity"

    def score_pairs(self, references: list[str], candidates: list[str]) -> Results:
        return {"ratescore": [self._compute_score(*references, *candidates)]}

    def _compute_score(self, reference: str, candidate: str) -> float:
        """Treat a report without entities as an empty one. RadEval gives such a pair 0.5."""
        from radeval.metrics.RaTEScore.utils import sentence_split

        if not sentence_split([reference])[0]:
            return math.nan
        has_sentence = bool(sentence_split([candidate])[0])
        (score,), (candidate_entities,), (reference_entities,) = self._scorer.compute_score(
            candidate_list=[candidate if has_sentence else reference], reference_list=[reference]
        )
        if not reference_entities:
            return math.nan
        return score if has_sentence and candidate_entities else 0.0


class SrrBertEvaluator(Evaluator):
    def __init__(self, name: str) -> None:
        import nltk

        try:
            nltk.sent_tokenize("")
        except LookupError:
            nltk.download("punkt_tab", quiet=True, raise_on_error=True)
        super().__init__(name)


class CrimsonEvaluator(Evaluator):
    batch_rows = 1
    null_reason = "generation failed, or the answer was unreadable or truncated"

    def score_pairs(self, references: list[str], candidates: list[str]) -> Results:
        from radeval.metrics.crimson import crimson

        # RadEval would close a truncated answer's brackets, and so lose its remaining errors.
        with replace_attribute(crimson, "_repair_truncated_json", lambda _: None):
            return super().score_pairs(references, candidates)


class RadCliqEvaluator(Evaluator):
    # Its BERTScore takes the idf from the references of the call.
    batch_rows = None
