"""ReXErr's dose-response curves and the sensitivity to each error class, on its test split.

Usage: python analyses/rexerr_curves.py [DIRECTORY [METRIC,METRIC]]. Without DIRECTORY, the split
is downloaded.
"""

import sys

import metricval as mv

report = mv.studies.rexerr(*sys.argv[1:3], out="results/rexerr")
print(report.marked("Mean score at each dose:"))
print(report.tables["dose_response"].pivot("dose", index="metric", values="estimate"))
print("The figures are dose_response.pdf and sensitivity.pdf in results/rexerr/figures")
