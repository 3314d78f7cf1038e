"""Convert emojis to their names (ESA-BotRGCN, sections 3.1.1 and 3.1.3), a column at a time."""

from functools import cache
from typing import Literal

import emoji
import polars as pl

from botsift.core.settings import Settings
from botsift.core.tables import TEXT_CHANGES_SCHEMA

EmojiMode = Literal["text", "raw", "strip"]

# Emojis that the library lacks: a newer pictograph, an unassigned flag or a private-use character.
UNKNOWN_EMOJI_PATTERN = (
    r"(?:[\p{Extended_Pictographic}&&\x{1F000}-\x{1FFFF}]|\p{Regional_Indicator}{1,2}|\p{Co})"
    r"\x{FE0F}?"
)
# Ingestion removes NUL from texts, so it can delimit a replaced emoji.
DELIMITER = "\x00"
# A delimiter with the adjacent spaces, zero-width joiners and variation selectors.
DELIMITER_RUN_PATTERN = r" *\x00[\x00 \x{200D}\x{FE0E}\x{FE0F}]*"
EMOJI_VARIATION_SELECTOR = "\ufe0f"


class EmojiSettings(Settings):
    """The `emoji` block of params.yaml."""

    mode: EmojiMode = "text"


def find_emojis(text: pl.Expr) -> pl.Expr:
    """Return the list of emojis in each `text`, without variation selectors."""
    emojis = text.str.extract_many(list(_load_emoji_names()), leftmost=True)
    return emojis.list.eval(
        pl.element().str.replace_all(EMOJI_VARIATION_SELECTOR, "", literal=True)
    )


def convert_emojis(texts: pl.Series, mode: EmojiMode) -> pl.Series:
    """Return `texts` with emojis named (`text`), removed (`strip`) or kept (`raw`), by `mode`.

    A text without emojis is returned unchanged, including its whitespace.
    """
    if mode == "raw":
        return texts
    text = pl.col("text")
    converted = (
        texts.to_frame("text")
        .lazy()
        .with_row_index()
        .filter(text.str.len_bytes() > text.str.len_chars())  # ASCII contains no emoji
        .with_columns(_replace_emojis(text, mode))
        .filter(text.str.contains(DELIMITER, literal=True))
        .with_columns(text.str.replace_all(DELIMITER_RUN_PATTERN, " ").str.strip_chars(" "))
        .collect()
    )
    return texts.clone().scatter(converted["index"], converted["text"])


def convert_post_emojis(posts: pl.DataFrame, mode: EmojiMode) -> pl.DataFrame:
    """Return only the `posts` whose text `mode` changes, with their converted text."""
    converted = convert_emojis(posts["text"], mode)
    changed_posts = posts.with_columns(text=converted).filter(converted != posts["text"])
    return changed_posts.select(TEXT_CHANGES_SCHEMA.names())


def _replace_emojis(text: pl.Expr, mode: EmojiMode) -> pl.Expr:
    """Replace each emoji by its name between delimiters, or for `strip` by one delimiter."""
    names = _load_emoji_names()
    if mode == "text":
        replacements = [f"{DELIMITER}{name}{DELIMITER}" for name in names.values()]
        unknown_replacement = f"{DELIMITER}${{0}} [UNK]{DELIMITER}"
    else:
        replacements = [DELIMITER] * len(names)
        unknown_replacement = DELIMITER
    replaced = text.str.replace_many(list(names), replacements, leftmost=True)
    return replaced.str.replace_all(UNKNOWN_EMOJI_PATTERN, unknown_replacement)


@cache
def _load_emoji_names() -> dict[str, str]:
    """Return each emoji's name, longest emoji first so that a sequence matches before its parts."""
    return {
        symbol: emoji.EMOJI_DATA[symbol]["en"].strip(":").replace("_", " ")
        for symbol in sorted(emoji.EMOJI_DATA, key=len, reverse=True)
    }
