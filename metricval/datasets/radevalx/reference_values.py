"""RadEvalX's reference values, as strings so that their precision is known."""

from metricval.taxonomy import ERROR_CATEGORIES

CORRELATION = "spearman with significant errors"
MEAN = "mean over all scored rows"
COUNTS_BY_CATEGORY = {
    "significant": (19, 105, 1, 0, 2, 20, 1, 3),
    "insignificant": (21, 66, 0, 1, 3, 9, 2, 9),
}
_CORRELATION_AND_MEAN = {
    "bleu4": ("-0.14", "0.0704"),
    "bleu_2": ("-0.16", "0.1960"),
    "bertscore": ("-0.20", "0.4592"),
    "CheXbert": ("-0.41", "0.5301"),
    "radgraph_f1": ("-0.16", "0.2630"),
    "radcliq": ("0.19", "2.6191"),
}

# Keyed by quantity and metric.
PUBLISHED: dict[tuple[str, str | None], str] = {
    **{(CORRELATION, metric): value for metric, (value, _) in _CORRELATION_AND_MEAN.items()},
    **{
        (f"{level} errors: {category}", None): str(count)
        for level, counts in COUNTS_BY_CATEGORY.items()
        for category, count in zip(ERROR_CATEGORIES, counts, strict=True)
    },
    ("significant errors", None): "151",
    ("insignificant errors", None): "111",
    ("reports with no significant error", None): "38",
    ("reports with no insignificant error", None): "39",
    ("reports with both kinds", None): "33",
    ("mean words, reference", None): "36.6",
    ("mean words, generated", None): "30.2",
    ("scored rows with BLEU-4 of 1", None): "5",
    **{(MEAN, metric): value for metric, (_, value) in _CORRELATION_AND_MEAN.items()},
}
