"""Tables of text as Markdown and as LaTeX."""

import re
from collections.abc import Sequence

type Row = Sequence[str]

LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: f"${character}$" for character in "<>|"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",  # at the start of a row, it would open the optional argument of \\
        "±": r"$\pm$",
        "≥": r"$\geq$",
    }
)


def render_markdown_table(header: Row, rows: Sequence[Row]) -> str:
    """Return `header` and `rows` as a pipe table, with any pipe in a cell escaped."""
    separator = "|" + "---|" * len(header)
    return "\n".join([_render_markdown_row(header), separator, *map(_render_markdown_row, rows)])


def render_latex_table(header: Row, rows: Sequence[Row], caption: str, name: str) -> str:
    """Return an escaped, page-wide booktabs table, labelled `tab:` and `name`."""
    label = re.sub("[^A-Za-z0-9]+", "-", name)
    alignments = "l" + "r" * (len(header) - 1)
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}.",
        r"\begin{table*}",
        rf"\caption{{{caption.translate(LATEX_ESCAPES)}}}",
        rf"\label{{tab:{label}}}",
        r"\smallskip\resizebox{\linewidth}{!}{%",
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\toprule",
        _render_latex_row(header),
        r"\midrule",
        *map(_render_latex_row, rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _render_markdown_row(row: Row) -> str:
    return "| " + " | ".join(cell.replace("|", "&#124;") for cell in row) + " |"


def _render_latex_row(row: Row) -> str:
    return " & ".join(cell.translate(LATEX_ESCAPES) for cell in row) + r" \\"
