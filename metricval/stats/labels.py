"""Agreement of models' labels and rankings with the true ones."""

from collections.abc import Iterator, Mapping
from typing import Unpack

import numpy as np
import polars as pl

from metricval.data.arrays import Mask
from metricval.errors import InputError
from metricval.names import NameList, parse_name_list
from metricval.stats.answers import Answers
from metricval.stats.bootstrap import Bootstrap, BootstrapOptions, resolve_bootstrap
from metricval.stats.estimates import Estimates
from metricval.stats.intervals import HOLM_SCHEMA, Row, tidy, widen_boundary_interval
from metricval.stats.kernels.moments import build_mean
from metricval.stats.label_statistics import NON_PROPORTIONS, build_label_statistic, get_top_labels

type Subsets = Mapping[str, Mask] | None
_NO_ANSWER = "(no answer)"


def _iterate_estimates(
    answers: Answers, bootstrap: Bootstrap, statistics: NameList, subsets: Subsets
) -> Iterator[tuple[Row, Estimates]]:
    clusters = answers.clusters.codes
    for name in parse_name_list(statistics):
        if name not in answers.cache:
            spec = build_label_statistic(name, answers)
            scores = {
                model: np.fromiter(
                    map(spec.score_item, answers.truth, rankings, strict=True), float
                )
                for model, rankings in answers.predicted.items()
            }
            answers.cache[name] = spec, scores
        spec, scores = answers.cache[name]
        for subset, row_mask in (subsets or {"all": np.ones(len(answers), bool)}).items():
            key = (name, bootstrap, row_mask.tobytes())
            if key not in answers.cache:
                answers.cache[key] = Estimates(
                    bootstrap, scores, clusters, spec.aggregate, (), spec.covariates, row_mask
                )
            yield {"subset": subset, "statistic": name}, answers.cache[key]


def label_agreement(
    answers: Answers,
    bootstrap: Bootstrap | None = None,
    *,
    statistic: NameList = "accuracy",
    subsets: Subsets = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate each model's agreement with the true answers.

    A missing or invalid answer is incorrect in an accuracy, and is excluded from the other
    statistics. A proportion of exactly 0 or 1 gets Wilson's interval [1]_.

    Parameters
    ----------
    answers
        Predicted and true labels or rankings.
    bootstrap
        Resample count, seed and confidence level.
    statistic
        One or more of "accuracy", "accuracy_if_answered", "balanced_accuracy", "weighted_kappa"
        (linear weights), "quadratic_kappa", "top_K" for an integer K, "rank_agreement", and
        "too_high" and "too_low", the proportions of answers above and below the true level.
    subsets
        A Boolean mask over the items for each subset name. Defaults to one subset, "all".
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per statistic, subset and model, with `n_unanswered`. There is no p-value.

    References
    ----------
    .. [1] Wilson, E. B. (1927). Probable inference, the law of succession, and statistical
       inference. Journal of the American Statistical Association, 22(158), 209–212.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    is_unanswered = {model: answers.find_unanswered(model) for model in answers.predicted}
    rows = []
    for keys, estimates in _iterate_estimates(answers, bootstrap, statistic, subsets):
        for row in estimates.summaries("model", None, **keys):
            if keys["statistic"] not in NON_PROPORTIONS:
                row = widen_boundary_interval(row, bootstrap.alpha)
            row["n_unanswered"] = is_unanswered[row["model"]][estimates.row_mask].sum()
            rows.append(row)
    return tidy(rows, ("model", "subset", "statistic"), {"n_unanswered": pl.Int64})


def compare_models(
    answers: Answers,
    bootstrap: Bootstrap | None = None,
    *,
    statistic: NameList = "accuracy",
    subsets: Subsets = None,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Test the paired difference between two models' `label_agreement`.

    Parameters
    ----------
    answers
        Predicted and true labels or rankings.
    bootstrap
        Resample count, seed and confidence level.
    statistic
        One or more of the statistics of `label_agreement`.
    subsets
        A Boolean mask over the items for each subset name. Defaults to one subset, "all".
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per statistic, subset and pair of models. `estimate` is `model` minus `other`, and
        `p_adjusted` has Holm's correction [1]_ over the pairs of one statistic and subset.

    References
    ----------
    .. [1] Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian
       Journal of Statistics, 6(2), 65–70.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    rows = []
    for keys, estimates in _iterate_estimates(answers, bootstrap, statistic, subsets):
        rows += estimates.compare_columns("model", **keys)
    return tidy(rows, ("model", "other", "subset", "statistic"), HOLM_SCHEMA)


def accuracy(
    answers: Answers, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate the proportion of correct answers. A missing or invalid answer is incorrect.

    Parameters
    ----------
    answers
        Predicted and true labels or rankings.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per model, with the columns of `label_agreement`.
    """
    return label_agreement(answers, resolve_bootstrap(bootstrap, options))


def balanced_accuracy(
    answers: Answers, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate the mean, over the true labels, of the proportion of correct answers [1]_.

    Parameters
    ----------
    answers
        Predicted and true labels or rankings.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per model, with the columns of `label_agreement`.

    References
    ----------
    .. [1] Brodersen, K. H., Ong, C. S., Stephan, K. E. and Buhmann, J. M. (2010). The balanced
       accuracy and its posterior distribution. Proceedings of the 20th International Conference on
       Pattern Recognition, 3121–3124.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    return label_agreement(answers, bootstrap, statistic="balanced_accuracy")


def weighted_kappa(
    answers: Answers, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate Cohen's kappa with linear weights [1]_, on the valid answers.

    Kappa is 1 minus the mean distance between the predicted and the true level, divided by the
    mean distance that is expected if they are independent.

    Parameters
    ----------
    answers
        Predicted and true labels. They must be numbers, or be ordered by `levels`.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per model, with the columns of `label_agreement`.

    References
    ----------
    .. [1] Cohen, J. (1968). Weighted kappa: nominal scale agreement with provision for scaled
       disagreement or partial credit. Psychological Bulletin, 70(4), 213–220.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    return label_agreement(answers, bootstrap, statistic="weighted_kappa")


def top_k(
    answers: Answers,
    bootstrap: Bootstrap | None = None,
    *,
    k: int = 3,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate the proportion of items whose true first choice is among a model's first `k`.

    Parameters
    ----------
    answers
        Predicted and true rankings. If true first choices are tied, any of them counts.
    bootstrap
        Resample count, seed and confidence level.
    k
        Number of the model's choices that count. Choices tied with the last of them count too.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per model, with the columns of `label_agreement`.
    """
    return label_agreement(answers, resolve_bootstrap(bootstrap, options), statistic=f"top_{k}")


def rank_agreement(
    answers: Answers, bootstrap: Bootstrap | None = None, **options: Unpack[BootstrapOptions]
) -> pl.DataFrame:
    """Estimate the mean over items of Spearman's correlation [1]_ with the true ranking.

    An item's correlation uses the labels that both rankings have. The item is excluded if there
    are fewer than two such labels, or if either ranking ties them all.

    Parameters
    ----------
    answers
        Predicted and true rankings.
    bootstrap
        Resample count, seed and confidence level.
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per model, with the columns of `label_agreement`.

    References
    ----------
    .. [1] Spearman, C. (1904). The proof and measurement of association between two things. The
       American Journal of Psychology, 15(1), 72–101.
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    return label_agreement(answers, bootstrap, statistic="rank_agreement")


def confusion(
    answers: Answers,
    bootstrap: Bootstrap | None = None,
    *,
    by_truth: bool = True,
    **options: Unpack[BootstrapOptions],
) -> pl.DataFrame:
    """Estimate each model's confusion matrix, as proportions.

    Parameters
    ----------
    answers
        Predicted and true labels, with `levels`.
    bootstrap
        Resample count, seed and confidence level.
    by_truth
        Whether to give the proportions within each true label. If False, `truth` is "all".
    **options
        `resamples`, `seed` and `confidence`, as an alternative to `bootstrap`.

    Returns
    -------
    polars.DataFrame
        One row per model, `truth` and `predicted` label, with the `count` of items. The label of a
        missing or invalid answer is "(no answer)".
    """
    bootstrap = resolve_bootstrap(bootstrap, options)
    if not answers.levels:
        raise InputError("A confusion matrix needs the labels. Set `levels=`.")
    levels = {level.casefold(): level for level in answers.levels}
    truth, *predictions = (
        np.array([levels[get_top_labels(answer)[0]] if answer else _NO_ANSWER for answer in column])
        for column in (answers.truth, *answers.predicted.values())
    )
    observed = np.unique([truth, *predictions])
    labels = [label for label in (*answers.levels, _NO_ANSWER) if label in observed]
    subsets = {label: truth == label for label in labels if label in truth}
    clusters = answers.clusters.codes
    rows = []
    for model, predicted in zip(answers.predicted, predictions, strict=True):
        indicators = {label: (predicted == label) * 1.0 for label in labels}
        for name, row_mask in (subsets if by_truth else {"all": np.ones(len(truth), bool)}).items():
            estimates = Estimates(bootstrap, indicators, clusters, build_mean, row_mask=row_mask)
            for row in estimates.summaries("predicted", None, model=model, truth=name):
                row["count"] = int(indicators[row["predicted"]][row_mask].sum())
                rows.append(widen_boundary_interval(row, bootstrap.alpha))
    return tidy(rows, ("model", "truth", "predicted"), {"count": pl.Int64})


def find_best_constant(answers: Answers, subsets: Mapping[str, Mask]) -> pl.DataFrame:
    """Return each subset's most frequent true label, and the accuracy of always predicting it."""
    levels = {level.casefold(): level for level in answers.levels}
    truth = np.array([get_top_labels(ranking)[0] for ranking in answers.truth])
    rows = []
    for subset, row_mask in subsets.items():
        labels, counts = np.unique(truth[row_mask], return_counts=True)
        label = str(labels[counts.argmax()])
        rows.append((subset, counts.max() / counts.sum(), levels.get(label, label)))
    return pl.DataFrame(rows, ["subset", "best_constant", "label"], orient="row")
