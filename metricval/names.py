"""Lists of names, as a Python caller or the command line gives them."""

from collections.abc import Sequence

type NameList = str | Sequence[str] | None
"""A sequence of names, or one comma-separated string."""


def parse_name_list(names: NameList) -> list[str]:
    """Split and strip `names`, dropping empty entries."""
    if isinstance(names, str):
        names = names.split(",")
    return [text for name in names or () if (text := str(name).strip())]


def join_name_list(names: NameList) -> str:
    """Return `names` as one comma-separated string, which may also be one column's name."""
    return names if isinstance(names, str) else ",".join(names or ())
