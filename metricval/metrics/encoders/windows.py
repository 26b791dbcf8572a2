"""Split a token sequence that exceeds a model's limit into consecutive windows."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class WindowedText:
    windows: list[list[int]]
    """The model's inputs, each with its special tokens. There is at least one."""
    exceeds_limit: bool


@dataclass(frozen=True)
class WindowSplitter:
    token_limit: int
    """Maximum length of a window, including `prefix_ids` and `suffix_ids`."""
    prefix_ids: Sequence[int]
    suffix_ids: Sequence[int]
    long_texts: str = "window"
    """With "truncate", only the first window is kept."""

    def split_tokens(self, token_ids: Sequence[int]) -> WindowedText:
        """Split `token_ids`, which exclude the special tokens."""
        size = self.token_limit - len(self.prefix_ids) - len(self.suffix_ids)
        starts = range(0, max(len(token_ids), 1), size)
        windows = [
            [*self.prefix_ids, *token_ids[start : start + size], *self.suffix_ids]
            for start in (starts[:1] if self.long_texts == "truncate" else starts)
        ]
        return WindowedText(windows, len(starts) > 1)
