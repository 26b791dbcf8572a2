"""The command that lists and checks the metrics."""

from metricval.studies.options.scoring import MetricsCommandOptions


def run_metrics(_: str, options: MetricsCommandOptions) -> None:
    from metricval.metrics import check_known_answers, list_metrics

    if not options.check:
        for row in list_metrics(options).iter_rows(named=True):
            column = f" (column {row['column']})" if row["column"] != row["metric"] else ""
            print(f"{row['metric']}{column}: {row['direction']}; {row['variant']}")
            print(f"    needs {row['needs']}: {'present' if row['present'] else 'not present'}")
        return
    results = check_known_answers(options)
    for row in results.iter_rows(named=True):
        values = ""
        if row["case"]:
            values = f": expected {row['expected']:.6g}, found {row['found']} ({row['source']})"
        print(f"{row['status']:15}{row['metric']}{values}")
    if not results["status"].is_in(["passed", "not installed", "not checkable"]).all():
        raise SystemExit(1)
