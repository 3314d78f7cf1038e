"""Exploratory figures of the two classes (ResGAT-FiLM, section 4.2), with emojis and sentiment.

`accounts` is a feature table with a `class` column of "bot" or "human". A figure is omitted if
its features have no values.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.ticker import EngFormatter, MaxNLocator

from botsift.evaluation.metrics import Z_95
from botsift.report.names import FEATURE_LABELS
from botsift.report.style import COLOURS, Chart, create_figure, render_chart
from botsift.text.sentiment import SENTIMENT_COLUMNS

CLASSES = ("human", "bot")
SCATTER_COLUMNS = (
    ("followers_count", "friends_count"),
    ("favourites_count", "listed_count"),
    ("age_days", "statuses_count"),
)
EMOJI_TITLES = {
    "emojis_per_post": "emojis per post",
    "emoji_variety": "distinct per post",
    "top_emoji_share": "top emoji's share",
}
MAX_SCATTER_POINTS = 4000
MAX_WORDS_PER_CLASS = 20
MAX_WORD_POSTS = 200_000  # over all accounts
MIN_WORD_Z_SCORE = 2


class Section(NamedTuple):
    title: str
    description: str
    charts: list[Chart]


def plot_data_sections(accounts: pl.DataFrame) -> list[Section]:
    """Return the sections for which `accounts` has data."""
    means_description = "The mean of each class, with its 95% interval."
    sections = [
        Section("Counts", "Each dot is an account, on log scales.", list(_plot_counts(accounts))),
        Section(
            "Correlations of the counts",
            "Spearman's rank correlation: 1 if two rise together, 0 if they are unrelated.",
            list(_plot_correlations(accounts)),
        ),
        Section(
            "Sentiment",
            f"{means_description} Positive, negative and neutral are fractions of a post's words. "
            "Complexity is how mixed a post is, span how far the extremes lie apart, volatility "
            "how much the complexity varies, and consistency how similar consecutive posts are.",
            list(_plot_class_means(accounts, {name: name for name in SENTIMENT_COLUMNS})),
        ),
        Section("Emojis", means_description, list(_plot_class_means(accounts, EMOJI_TITLES))),
    ]
    return [section for section in sections if section.charts]


def find_distinctive_words(accounts: pl.DataFrame, posts: pl.LazyFrame) -> dict[str, list[str]]:
    """Return, by class, the words in `posts` that most distinguish it.

    Words are ranked by the z-score of the smoothed log odds ratio of an account using them.
    """
    classes = accounts.select("class", account_id="id")
    class_sizes = {name: classes.filter(pl.col("class") == name).height for name in CLASSES}
    if not all(class_sizes.values()):
        return {}
    user_counts = {name: (pl.col("class") == name).sum() + 0.5 for name in CLASSES}
    log_odds = {
        name: (count / (class_sizes[name] + 1 - count)).log() for name, count in user_counts.items()
    }
    standard_error = (1 / user_counts["bot"] + 1 / user_counts["human"]).sqrt()
    text = pl.col("text").str.to_lowercase().str.replace_all(r"https?://\S+|@\w+", "")
    ranked = (
        posts.filter(pl.col("position") < max(1, MAX_WORD_POSTS // classes.height))
        .join(classes.lazy(), on="account_id")
        .select("account_id", "class", word=text.str.extract_all(r"#?\p{L}{3,20}"))
        .explode("word")
        .drop_nulls()
        .unique()
        .group_by("word")
        .agg(z_score=(log_odds["bot"] - log_odds["human"]) / standard_error)
        .sort(pl.col("z_score").abs(), "word", descending=[True, False])
        .collect()
    )
    words_by_class = {}
    for name, sign in (("human", -1), ("bot", 1)):
        words = ranked.filter(sign * pl.col("z_score") > MIN_WORD_Z_SCORE)["word"]
        if not words.is_empty():
            words_by_class[name] = words.head(MAX_WORDS_PER_CLASS).to_list()
    return words_by_class


def _plot_counts(accounts: pl.DataFrame) -> Iterator[Chart]:
    sample = accounts.sample(min(accounts.height, MAX_SCATTER_POINTS), shuffle=True, seed=0)
    colours = [COLOURS[name] for name in sample["class"]]
    for x_column, y_column in SCATTER_COLUMNS:
        if accounts.select(x_column, y_column).drop_nulls().is_empty():
            continue
        xlabel, ylabel = FEATURE_LABELS[x_column], FEATURE_LABELS[y_column]
        figure, axes = create_figure(f"{ylabel} by {xlabel}", xlabel, ylabel)
        x, y = (sample[x_column] + 1).log10(), (sample[y_column] + 1).log10()
        axes.scatter(x, y, 7, colours, alpha=0.45, linewidths=0)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
            axis.set_major_formatter(lambda exponent, _: _format_log_tick(exponent))
        for name in CLASSES:
            if name in accounts["class"]:
                axes.scatter([], [], 20, COLOURS[name], label=name)  # an opaque legend entry
        axes.legend(loc="upper left")
        yield render_chart(figure)


def _format_log_tick(exponent: float) -> str:
    """Return the count at `exponent` on an axis of log10(count + 1), as in "0" or "10k"."""
    return EngFormatter(sep="")(10**exponent if exponent else 0)


def _plot_correlations(accounts: pl.DataFrame) -> Iterator[Chart]:
    columns = [name for name in FEATURE_LABELS if accounts[name].drop_nulls().n_unique() > 1]
    if len(columns) < 2:
        return
    matrix = np.empty((len(columns), len(columns)))
    for row, column in np.ndindex(matrix.shape):
        matrix[row, column] = _compute_rank_correlation(accounts, columns[row], columns[column])
    figure, axes = create_figure("Rank correlations", height=3.5)
    axes.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    for (row, column), value in np.ndenumerate(matrix):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=7, color=colour)
    labels = [FEATURE_LABELS[name] for name in columns]
    axes.set_xticks(range(len(labels)), labels, rotation=35, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.spines[:].set_visible(False)
    yield render_chart(figure)


def _compute_rank_correlation(accounts: pl.DataFrame, x_column: str, y_column: str) -> float:
    """Return Spearman's correlation over the accounts with both values, or NaN if undefined."""
    pairs = accounts.select(x=x_column, y=y_column).drop_nulls()
    return float(pairs.select(pl.corr("x", "y", method="spearman").fill_null(math.nan)).item())


def _plot_class_means(accounts: pl.DataFrame, titles: Mapping[str, str]) -> Iterator[Chart]:
    """Yield one chart for each column in `titles` that has values."""
    for column, title in titles.items():
        if not accounts[column].count():
            continue
        figure, axes = create_figure(title, height=2, width=1.7)
        for name in CLASSES:
            values = accounts[column].filter(accounts["class"] == name).drop_nulls().to_numpy()
            if len(values):
                margin = Z_95 * values.std() / math.sqrt(len(values))
                axes.bar(name, values.mean(), yerr=margin, color=COLOURS[name], capsize=3)
        yield render_chart(figure)
