"""The built-in data sets' studies, bound to names so that type checkers see their signatures."""

import metricval.datasets.chestagentbench
import metricval.datasets.er_reason
import metricval.datasets.radeval_expert
import metricval.datasets.radevalx
import metricval.datasets.rate_eval
import metricval.datasets.refisco
import metricval.datasets.rexerr
import metricval.datasets.rexval
from metricval.studies.benchmarks import build_dataset_study

chestagentbench = build_dataset_study("chestagentbench", metricval.datasets.chestagentbench.SPEC)
er_reason = build_dataset_study("er-reason", metricval.datasets.er_reason.SPEC)
radeval_expert = build_dataset_study("radeval-expert", metricval.datasets.radeval_expert.SPEC)
radevalx = build_dataset_study("radevalx", metricval.datasets.radevalx.SPEC)
rate_eval = build_dataset_study("rate-eval", metricval.datasets.rate_eval.SPEC)
refisco = build_dataset_study("refisco", metricval.datasets.refisco.SPEC)
rexerr = build_dataset_study("rexerr", metricval.datasets.rexerr.SPEC)
rexval = build_dataset_study("rexval", metricval.datasets.rexval.SPEC)
