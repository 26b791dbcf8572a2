"""RadEvalX's correlation table beside the reference values.

Usage: python analyses/radevalx_table.py [DIRECTORY]. Without DIRECTORY, the data are downloaded.
"""

import sys

import metricval as mv

report = mv.studies.radevalx(*sys.argv[1:2], out="results/radevalx")
correlations = report.tables["reproduction"].filter(quantity="spearman with significant errors")
print(report.marked("Spearman correlation with significant errors, with raw signs:"))
print(correlations.select("metric", "estimate", "ci_low", "ci_high", "reference", "matches"))
print("The LaTeX table is results/radevalx/tables/paper.tex")
