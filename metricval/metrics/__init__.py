"""Score report pairs with built-in, plug-in and user metrics."""

from .aggregate import CorpusAggregate as CorpusAggregate
from .builtin.bertscore_variants import create_bertscore as create_bertscore
from .builtin.rouge import stemmed_rouge as stemmed_rouge
from .catalog import list_builtin_columns as list_builtin_columns
from .execution.plan import plan_scoring as plan_scoring
from .inventory import check_known_answers as check_known_answers
from .inventory import list_metrics as list_metrics
from .metric import Metric as Metric
from .scores import Scores as Scores
from .spec import KnownAnswer as KnownAnswer
from .spec import MetricSpec as MetricSpec
from .spec import OutputSpec as OutputSpec
from .spec import Scorer as Scorer
from .spec import build_signature as build_signature
