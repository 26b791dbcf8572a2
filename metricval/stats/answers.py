"""The input of the label and ranking statistics."""

from typing import Any

import numpy as np

from metricval import limits
from metricval.data.answers import AnswerData, AnswerOptions, build_answer_data
from metricval.data.arrays import Mask
from metricval.data.groups import build_groups
from metricval.option_binding import accept_init_options


class Answers(AnswerData):
    cache: dict[Any, Any]
    """Intermediate results, which `label_agreement` and `compare_models` share."""

    @accept_init_options(AnswerOptions)
    def __init__(self, options: AnswerOptions) -> None:
        vars(self).update(vars(build_answer_data(options)), cache={})

    __doc__ = __init__.__doc__

    def find_unanswered(self, model: str) -> Mask:
        """Find the items for which a model's answer is missing or invalid.

        Parameters
        ----------
        model
            A key of `predicted`.

        Returns
        -------
        numpy.ndarray
            A Boolean mask over the items.
        """
        return np.array([not answer for answer in self.predicted[model]])

    def get_subsets(self, column: str) -> dict[str, Mask]:
        """Group the items by a column, for the `subsets` parameter of `label_agreement`.

        Parameters
        ----------
        column
            Name of a column of the table.

        Returns
        -------
        dict
            A Boolean mask over the items for each of the column's values.
        """
        groups = build_groups(self.items, column, limits.MAX_STRATA)
        return {name: groups.codes == code for code, name in enumerate(groups.names)}
