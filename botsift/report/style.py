"""The style that all figures share, and their embedding in a page."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Distinguishable under each type of colour blindness.
COLOURS = {"human": "#2a78b5", "bot": "#d9641e", "unsure": "#8a8f98"}
FOREGROUND_COLOUR = "#30343b"
RC_PARAMS: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa0a8",
    "legend.frameon": False,
    "text.parse_math": False,
    "axes.formatter.use_mathtext": False,
    "pdf.fonttype": 42,  # publishers reject the default Type 3 fonts
    "svg.hashsalt": "botsift",  # element ids are random by default
}
DPI = 130
CSS_PIXELS_PER_INCH = 96


@dataclass(frozen=True)
class Chart:
    """A rendered figure, as the `gallery` macro in parts.html reads it."""

    title: str
    meaning: str  # the caption
    image: str  # a data URL
    pixels: int  # the width in the page


@contextmanager
def use_figure_style() -> Iterator[None]:
    """Apply `RC_PARAMS`. Both draw and save figures inside this context."""
    with matplotlib.rc_context(RC_PARAMS):
        yield


def create_figure(
    title: str = "", xlabel: str = "", ylabel: str = "", *, height: float = 3, width: float = 3.5
) -> tuple[Figure, Axes]:
    """Return a figure of `width` by `height` inches, and its one axes.

    The default `width` fits a phone's screen, so that a page can wrap its charts.
    """
    figure = Figure((width, height), DPI, layout="constrained")
    return figure, figure.add_subplot(title=title, xlabel=xlabel, ylabel=ylabel)


def render_chart(figure: Figure, caption: str = "") -> Chart:
    """Return `figure` as an inline PNG image with `caption`."""
    stream = io.BytesIO()
    figure.savefig(stream, format="png", metadata={"Software": None})
    image = f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"
    width = int(CSS_PIXELS_PER_INCH * figure.get_figwidth())
    return Chart(figure.axes[0].get_title(), caption, image, width)
