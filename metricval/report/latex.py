"""Format tables and prose as LaTeX that requires only booktabs."""

import re

from metricval.report.display import Cell, FormattedTable

_ROWS_PER_PAGE = 36
_GREEK_LETTERS = {
    "α": "alpha",
    "β": "beta",
    "γ": "gamma",
    "δ": "delta",
    "κ": "kappa",
    "λ": "lambda",
    "μ": "mu",
    "ρ": "rho",
    "σ": "sigma",
    "τ": "tau",
    "Δ": "Delta",
}
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK_LETTERS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        # After \\ or a rule, these would be read as an argument.
        "[": "{[}",
        "*": "{*}",
        "−": "$-$",
        "–": "--",
        "’": "'",
        "×": r"$\times$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "†": r"$^\dagger$",
        "\n": " ",
        "\r": " ",
    }
)


def escape_text(text: str) -> str:
    """Escape `text`, so that LaTeX prints it literally."""
    escaped = "-{}".join(part.translate(_ESCAPES) for part in re.split(r"-(?=-)", text))
    return re.sub(r'"([^"]*)"', r"``\1''", escaped)


def format_table(table: FormattedTable, caption: str, name: str) -> str:
    """Return one float per page of rows. With graphicx, each is scaled to the line width."""
    alignment = "".join("r" if is_numeric else "l" for is_numeric in table.is_numeric)
    floats = []
    for start in range(0, max(len(table.rows), 1), _ROWS_PER_PAGE):
        rows = table.rows[start : start + _ROWS_PER_PAGE]
        footnote_numbers = {cell.footnote for row in rows for cell in row}
        footnotes = [
            rf"\par\footnotesize\textsuperscript{{{number}}}{escape_text(note)}"
            for number, note in enumerate(table.footnotes, start=1)
            if number in footnote_numbers
        ]
        title = rf"\caption{{{escape_text(caption)}}}\label{{tab:{name}}}"
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"Table~\ref{{tab:{name}}}, continued\par" if start else title,
            r"\medskip\providecommand{\resizebox}[3]{#3}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            " & ".join(map(escape_text, table.headings)) + r" \\",
            r"\midrule",
            *(" & ".join(map(_format_cell, row)) + r" \\" for row in rows),
            r"\bottomrule",
            r"\end{tabular}}",
            *footnotes,
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "\\clearpage\n".join(floats)


def _format_cell(cell: Cell) -> str:
    text = escape_text(cell.text)
    text = rf"{{\bfseries\boldmath {text}}}" if cell.is_bold else text
    return rf"{text}\textsuperscript{{{cell.footnote}}}" if cell.footnote else text
