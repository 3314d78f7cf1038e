"""Undo the escaping and markup that platforms and collecting tools add to text."""

import ast
import html
import re
import warnings
from collections.abc import Callable

import polars as pl

from botsift.ingest.aliases import AUTHOR_PREFIX
from botsift.ingest.values import get_column_or_null

TWITTER_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}  # all that Twitter escapes in a post
BYTES_REPR = r"""(?s)^b('.*'|".*")$"""
R_UNICODE_ESCAPE = r"<U\+(00(?:0[0-9A-F]|10)[0-9A-F]{4}|[0-9A-F]{4})>"
FREE_TEXT_COLUMNS = r"^(text|repost_text|(author\.)?(bio|name|screen_name|location))$"
QUOTE_ELEMENT = r'(?s)<p class="quote-inline">.*?</p>|<span class="quote-inline">.*?</a></span>'
TAG_REPLACEMENTS = {r"p\b": "\n\n", r"(br|li)\b": "\n", "/?[a-z]": ""}


def strip_html(texts: pl.Series) -> pl.Series:
    """Return `texts` without tags and entities, with paragraphs and line breaks as newlines."""
    # Mastodon's few tags are regular, and an HTML parser can take minutes on a malformed one.
    texts = texts.str.replace_all(QUOTE_ELEMENT, "")
    for tag, replacement in TAG_REPLACEMENTS.items():
        texts = texts.str.replace_all(f"(?i)<{tag}[^<>]*>", replacement)
    # `html.unescape` raises on a character reference with thousands of digits.
    texts = texts.str.replace_all(r"(&#\d{9})\d+", "$1")
    return _transform_matching(texts, "&", html.unescape)


def unescape_texts(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the mapped `rows` without bytes reprs, R's escapes and Twitter's entities."""
    rows = rows.with_columns(
        _transform_matching(texts, rf"{BYTES_REPR}|<U\+", _decode_escapes)
        for texts in rows.select(pl.col(FREE_TEXT_COLUMNS))
    )
    platform = get_column_or_null(rows, f"{AUTHOR_PREFIX}platform").fill_null("")
    is_twitter = platform.str.contains("(?i)^(twitter|x)?$")
    post_texts = pl.col("^(text|repost_text)$")
    unescaped = post_texts.str.replace_many(TWITTER_ENTITIES)
    return rows.with_columns(pl.when(is_twitter).then(unescaped).otherwise(post_texts))


def _transform_matching(
    texts: pl.Series, pattern: str, transform: Callable[[str], str]
) -> pl.Series:
    """Call `transform` once per distinct text that matches `pattern`, which is usually none."""
    indices = texts.str.contains(pattern).arg_true()
    if indices.is_empty():
        return texts
    matching = texts[indices]
    results = {text: transform(text).encode(errors="ignore").decode() for text in matching.unique()}
    return texts.clone().scatter(indices, [results[text] for text in matching])


def _decode_escapes(text: str) -> str:
    """Decode the repr of a bytes object, or the <U+1F33F> that R writes on Windows."""
    if not re.match(BYTES_REPR, text):
        return re.sub(R_UNICODE_ESCAPE, lambda match: chr(int(match[1], 16)), text)
    try:
        with warnings.catch_warnings(action="ignore"):  # of invalid escape sequences
            return bytes.decode(ast.literal_eval(text), errors="replace")
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return text
