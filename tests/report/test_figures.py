import inspect
from itertools import combinations

import matplotlib
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import metricval as mv
from benchmarks.simulation import simulate_rating_study


def find_visible_texts(figure):
    figure.canvas.draw()
    hidden_labels = {
        label
        for ax in figure.axes
        for axis in (ax.xaxis, ax.yaxis)
        for tick in axis.majorTicks
        for label in (tick.label1, tick.label2)
        if tick not in axis._update_ticks()
    }
    return [
        text
        for text in figure.findobj(Text)
        if text.get_visible() and text.get_text() and text not in hidden_labels
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric_count", "name_template"),
    [(2, "m{}"), (20, "metric {}"), (3, "a_judge_with_a_very_long_name_and_its_prompt_version_{}")],
)
def test_labels_are_not_clipped_and_do_not_overlap(rng, metric_count, name_template):
    strengths = {name_template.format(index): 0.3 for index in range(metric_count)}
    table = simulate_rating_study(rng, 40, 2, **strengths).with_columns(minor=rng.poisson(1, 80))
    report = mv.validate(
        table, list(strengths), errors="errors", insignificant="minor", resamples=200
    )
    figures = {**report.figures, "single": report.restyle(width="single").figures["correlation"]}
    for name, figure in figures.items():
        boxes = {text: text.get_window_extent().padded(-0.5) for text in find_visible_texts(figure)}
        clipped = [
            text
            for text, box in boxes.items()
            if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
        ]
        overlapping = [
            (first, second)
            for first, second in combinations(boxes, 2)
            if boxes[first].overlaps(boxes[second])
        ]
        assert not clipped, name
        assert not overlapping, name


def test_figure_draws_table_intervals_into_given_axes(edge_case_report):
    table = edge_case_report.tables["correlation"].filter(target="total", statistic="kendall")
    rc_params = dict(matplotlib.rcParams)
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert mv.figures.correlation(table, ax=right) is figure
    assert not left.collections
    intervals = [(start[0], end[0]) for start, end in right.collections[0].get_segments()]
    assert intervals == table.select("ci_low", "ci_high").rows()
    assert dict(matplotlib.rcParams) == rc_params


def test_standard_metric_has_its_label_and_same_colour_in_every_report():
    table = mv.datasets.demo().with_columns(radcliq=-pl.col("bertscore"))
    reports = [
        mv.validate(table, metrics, errors="significant", lower_is_better="radcliq", resamples=200)
        for metrics in ("bleu2,bertscore,radcliq", "radcliq")
    ]
    multiple_ax, single_ax = (report.figures["correlation"].axes[0] for report in reports)
    labels = [label.get_text() for label in multiple_ax.get_yticklabels()]
    assert labels == ["BLEU-2", "BERTScore", "−RadCliQ"]
    np.testing.assert_array_equal(
        multiple_ax.collections[0].get_colors()[2], single_ax.collections[0].get_colors()[0]
    )


def test_draw_filters_to_single_panel_with_report_labels(edge_case_report):
    ax = Figure().subplots()
    edge_case_report.restyle(labels={"$x$": "Ours"}).draw("correlation", ax, target="total")
    assert ax.get_yticklabels()[2].get_text() == "Ours"
    assert len(ax.figure.axes) == 1


def test_restyled_target_label_is_panel_title(edge_case_report):
    figure = edge_case_report.restyle(labels={"total": "All"}).figures["correlation"]
    assert figure.axes[2].get_title() == "All"


@pytest.mark.parametrize("name", ["scores", "systems"])
def test_restyled_target_label_is_axis_label(edge_case_report, name):
    labels = dict.fromkeys(("significant", "insignificant", "total"), "Renamed")
    texts = edge_case_report.restyle(labels=labels).figures[name].findobj(Text)
    assert any(text.get_text().startswith("Renamed") for text in texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"x": "Ours"}}, 'no metric or target "x"'),
        ({"colours": {"$x$": "blu"}}, 'invalid colour "blu"'),
        ({"width": "wide"}, "`width=` must be"),
    ],
)
def test_invalid_style_is_rejected(edge_case_report, options, message):
    with pytest.raises(mv.InputError, match=message):
        edge_case_report.restyle(**options).draw("correlation")


def test_unknown_figure_name_gets_suggestion(edge_case_report):
    with pytest.raises(mv.InputError, match='Did you mean "correlation"'):
        edge_case_report.draw("corelation")


@pytest.mark.parametrize("name", mv.figures.__all__)
def test_figure_function_has_its_name_summary_and_signature(name):
    function = getattr(mv.figures, name)
    signature = inspect.signature(function)
    shared_parameters = ["table", "ax", "width", "labels", "colours", "synthetic"]
    assert function.__name__ == name
    assert function.__doc__.startswith("Draw ")
    assert list(signature.parameters)[:6] == shared_parameters
    assert signature.return_annotation is Figure
    with pytest.raises(TypeError, match="widht"):
        function(pl.DataFrame(), widht=3)


def test_generic_figures_filter_rows_and_default_their_labels():
    table = pl.DataFrame({"group": ["a", "a", "b"], "dose": [1, 2, 3], "estimate": [0.1, 0.2, 0.3]})
    table = table.with_columns(ci_low=0.0, ci_high=1.0)
    (curve_ax,) = mv.figures.curves(table, x="dose", panels=None, only={"group": "a"}).axes
    assert list(curve_ax.lines[0].get_ydata()) == [0.1, 0.2]
    assert (curve_ax.get_xlabel(), curve_ax.get_ylabel()) == ("dose", "Estimate")
    (forest_ax,) = mv.figures.forest(table, rows="dose", only={"dose": [1, 3]}).axes
    assert [label.get_text() for label in forest_ax.get_yticklabels()] == ["1", "3"]
