"""Identify texts that a model or a vocabulary for English cannot read."""

import polars as pl


def find_non_latin_texts(texts: pl.Series, min_letter_count: int = 1) -> pl.Series:
    """Return a mask of the texts in which most letters are of a script other than Latin.

    A text with fewer than `min_letter_count` such letters is not included.
    """
    # Letters of the Common script, such as the micro sign, occur in any language.
    other_counts = texts.str.count_matches(r"[\p{L}--\p{Latin}--\p{Common}]")
    latin_counts = texts.str.count_matches(r"\p{Latin}")
    return (other_counts > latin_counts) & (other_counts >= min_letter_count)
