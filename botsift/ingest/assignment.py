"""Assign columns to the fields of one table, rejecting each name that its values contradict."""

import re
from collections.abc import Mapping

import polars as pl

from botsift.core.tables import COUNT_COLUMNS
from botsift.ingest.aliases import (
    AUTHOR_PREFIX,
    MULTI_HEADER_FIELDS,
    TableName,
    get_account_id_field,
    get_account_prefix,
)
from botsift.ingest.candidates import Candidates
from botsift.ingest.columns import NUMERIC, Column
from botsift.ingest.headers import normalize_header
from botsift.ingest.identity import NOBODY
from botsift.ingest.mapping import ColumnMapping, IdSource, Origin
from botsift.ingest.platforms import ADDRESS_PATTERNS, PLATFORM_NAME

MIN_UNIQUE_FRACTION = 0.9  # of a column of post ids
MAX_DISPLAY_NAME_FRACTION = 0.1  # of a column of handles
PLATFORM_ADDRESS = "|".join(ADDRESS_PATTERNS.values())
AUTHOR_OR_POST_ID = re.compile("twitterid|uid|did")
OWNER_WORD = re.compile("user|author|account|owner|profile|sender|commenter|from")
THREAD_WORD = re.compile("post(?!ed|er)|video|submission|thread|tweet")  # in a table of comments
FALLBACK_FIELDS = ("title", "description", "page", "author.page")  # stand in for a missing field


class Assignment:
    """The `columns` of each field of `table_name`, chosen from `candidates`.

    Attributes:
        ambiguities: The contradictions that no other candidate resolves.
    """

    def __init__(
        self, table_name: TableName, columns: Mapping[str, Column], candidates: Candidates
    ) -> None:
        self.table_name, self._columns, self._candidates = table_name, columns, candidates
        self.origins: dict[str, Origin] = {}
        self.ambiguities: list[str] = []
        self._headers: dict[str, list[str]] = {}
        self._prefix, self._id = get_account_prefix(table_name), get_account_id_field(table_name)
        if table_name == "posts":
            self._prefer_comment_columns()
        stated = (Origin.USER, Origin.PROFILE)
        for field, origins in candidates.items():
            if origins and all(origin in stated for origin in origins.values()):
                self._headers[field], self.origins[field] = [*origins], next(iter(origins.values()))
        first_fields = (self._id, f"{self._prefix}screen_name", f"{self._prefix}name")
        if table_name != "edges":
            for field in first_fields:
                self._choose_columns(field)
            self._resolve_author()
        later_fields = [
            name for name in candidates if name not in (*first_fields, *FALLBACK_FIELDS)
        ]
        for field in sorted(later_fields, key=lambda name: name not in ("text", "created_at")):
            self._choose_columns(field)
        if table_name == "posts":
            self._apply_fallbacks()

    @property
    def author(self) -> Column | None:
        """The column of account ids, or else of handles."""
        return self.get_column(self._id) or self.get_column(f"{self._prefix}screen_name")

    @property
    def _has_counts(self) -> bool:
        return any(self._prefix + name in self._candidates for name in COUNT_COLUMNS)

    def get_column(self, field: str) -> Column | None:
        """Return the first column of `field` that has values."""
        columns = (self._columns[header] for header in self._headers.get(field, ()))
        return next((column for column in columns if column.values), None)

    def is_off(self, field: str) -> bool:
        """Return whether the user mapped `field` to nothing."""
        return self._candidates.get(field) == {}

    def assign(self, field: str, column: Column, origin: Origin) -> None:
        """Make `column` the only column of `field`, unless that is off."""
        if not self.is_off(field):
            self._headers[field], self.origins[field] = [column.header], origin

    def list_unused_columns(self) -> list[Column]:
        """Return the columns that no field has."""
        used = {header for headers in self._headers.values() for header in headers}
        return [column for header, column in self._columns.items() if header not in used]

    def guess_author(self) -> Column | None:
        """Return the column that looks most like an author's. It may be a thread or a topic."""
        columns = [c for c in self.list_unused_columns() if c.is_dense and _is_identifier(c)]
        return max(
            columns, key=lambda c: (c.distinct_fraction < 0.8, c.distinct_count), default=None
        )

    def build_mapping(self, id_source: IdSource | None = None) -> ColumnMapping:
        """Return the assignment as a mapping."""
        return ColumnMapping(self._headers, self.table_name, id_source, self.origins)

    def _list_fitting_columns(self, field: str) -> list[Column]:
        unused, origins = self.list_unused_columns(), self._candidates.get(field, {})
        columns = [self._columns[header] for header in origins]
        return [
            column
            for column in columns
            if (column in unused or field == "global_id")
            and (column.values or origins[column.header] is Origin.ALIAS)
            and column.fits_field(field.removeprefix(AUTHOR_PREFIX))
            and self._fits_table(field, column)
        ]

    def _choose_columns(self, field: str) -> None:
        if field in self.origins or not (columns := self._list_fitting_columns(field)):
            return
        if field in ("text", "created_at") and self.table_name == "posts":
            # A column that repeats where another varies describes the thread, or only the day.
            columns = [c for c in columns if not any(_is_coarser(c, other) for other in columns)]
        if field == "created_at":
            columns.sort(key=lambda column: not column.has_shape("date", *NUMERIC))
        if field == f"{self._prefix}screen_name":
            columns.sort(key=lambda column: not column.is_dense)
        if field == self._id or field.removeprefix(AUTHOR_PREFIX) in COUNT_COLUMNS:
            # A constant is a type tag, or the count of another platform.
            columns.sort(key=lambda column: column.distinct_count == 1 < len(column.values))
        origins = self._candidates[field]
        best = next((column for column in columns if column.values), columns[0])
        self.assign(field, best, origins[best.header])
        if field in MULTI_HEADER_FIELDS and origins[best.header] is Origin.ALIAS:
            self._headers[field] = [c.header for c in columns if origins[c.header] is Origin.ALIAS]

    def _fits_table(self, field: str, column: Column) -> bool:
        """Return whether `column` relates to the other columns as `field` must."""
        key, author = normalize_header(column.header), self.author
        is_guess = self._candidates[field][column.header] is Origin.PATTERN
        if not column.values:
            return True
        match field.removeprefix(AUTHOR_PREFIX):
            case "screen_name":
                return column.compute_shape_fraction("phrase", "prose") <= MAX_DISPLAY_NAME_FRACTION
            case "global_id":
                return column.has_shape("url") and self._is_unique_per_post(column)
            case "links" if key.endswith("link"):  # may be the post's own address, or its thread's
                is_external = column.compute_match_fraction(PLATFORM_ADDRESS) < 0.5
                return is_external and self.get_column("post_url") is not None
            case "repost_of" if key == "objectid":
                return column.distinct_fraction < MIN_UNIQUE_FRACTION
            case "post_id" | "post_url":
                return self._is_unique_per_post(column)
            case "text" if is_guess:
                is_annotation = key == "comment" and not column.is_dense
                return not (is_annotation or column.has_shape("url", "object"))
            case "platform" if is_guess:
                return column.compute_match_fraction(PLATFORM_NAME) == 1
            case "kind" if is_guess:
                return column.distinct_count > 1
            case "app":
                return column.compute_match_fraction(PLATFORM_NAME) < 1
            case "repost_of" | "reply_to" | "quote_of" if is_guess:
                return not column.has_shape("object") and (
                    field == "quote_of" or not column.compute_match_fraction(r"^\d$") > 0.9
                )
            case "url":
                return not self._is_profile_address(column)
            case "favourites_count" if field == "favourites_count" and "favourites" not in key:
                # Alone, it is as likely to count the likes of a post.
                return any(name in self._candidates for name in COUNT_COLUMNS if name != field)
            case "bio" | "name" if self._prefix and author and not OWNER_WORD.search(key):
                variation = author.compute_variation(column)
                if "desc" in key and column.distinct_count == 1 < author.distinct_count:
                    return False
                if "desc" in key and not (self.get_column("text") and self._has_counts):
                    return variation == 0 and column.distinct_count > 1
                return (variation or 0) <= 0.5
        return True

    def _is_unique_per_post(self, column: Column) -> bool:
        repeat_fraction = 1 - column.distinct_fraction
        keys = list(filter(None, (self.author, self.get_column("created_at"))))
        text = self.get_column("text")
        conflict_fraction = repeat_fraction * (column.compute_variation(*keys) or 0)
        text_conflict_fraction = repeat_fraction * ((text and column.compute_variation(text)) or 0)
        return conflict_fraction <= 1 - MIN_UNIQUE_FRACTION and text_conflict_fraction < 0.5

    def _is_profile_address(self, column: Column) -> bool:
        if column.compute_match_fraction(f"{PLATFORM_ADDRESS}|/@") < 1 or not column.is_dense:
            return False
        addresses = column.texts.str.to_lowercase().str.strip_chars_end("/")
        for owner in filter(None, map(self.get_column, (self._id, f"{self._prefix}screen_name"))):
            names = pl.lit(owner.texts).str.to_lowercase().str.extract("([^@]+)")
            if addresses.str.ends_with(names).sum() > len(addresses) / 2:
                return True
        return False

    def _prefer_comment_columns(self) -> None:
        """In a table of comments, drop the candidates that describe the post commented on."""
        texts = [self._columns[header] for header in self._candidates.get("text", ())]
        texts = [
            column
            for column in texts
            if column.fits_field("text") and not column.has_shape("object")
        ]
        finest = max(texts, key=lambda column: column.distinct_count, default=None)
        headers = [finest.header] if finest else []
        headers += [
            h
            for h in self._candidates.get("post_id", ())
            if self._columns[h].distinct_fraction > MIN_UNIQUE_FRACTION
        ]
        if not any("comment" in header.lower() for header in headers):
            return
        for field, origins in list(self._candidates.items()):
            if origins and Origin.USER not in origins.values():
                kept = [
                    h
                    for h in origins
                    if "comment" in h.lower() or not THREAD_WORD.search(h.lower())
                ]
                kept.sort(key=lambda header: "comment" not in header.lower())
                self._candidates[field] = {header: origins[header] for header in kept}
                if not kept:
                    del self._candidates[field]

    def _resolve_author(self) -> None:
        """Reconcile the id with the handle, and fall back on a name or a channel."""
        handle_field, name_field = f"{self._prefix}screen_name", f"{self._prefix}name"
        account_id, handle = self.get_column(self._id), self.get_column(handle_field)
        name = self.get_column(name_field)
        display_names = [
            column
            for column in map(self._columns.__getitem__, self._candidates.get(handle_field, ()))
            if column is not handle
            and column.values
            and column.fits_field("screen_name")
            and not self._fits_table(handle_field, column)
        ]
        if display_names and not name:
            self.assign(name_field, name := display_names[0], Origin.VALUES)
        if not self.author and name:
            if OWNER_WORD.search(name.header.lower()) and _is_identifier(name):
                self.assign(handle_field, name, Origin.VALUES)
        elif not self.author:
            self._assign_page()
        if not (account_id and handle) or self.origins[self._id] in (Origin.USER, Origin.PROFILE):
            return
        has_placeholders = handle.compute_match_fraction(NOBODY) > 0
        is_post_id = account_id.distinct_fraction >= MIN_UNIQUE_FRACTION > handle.distinct_fraction
        is_post_id &= not has_placeholders and not account_id.compute_match_fraction("^did:")
        key = normalize_header(account_id.header)
        if is_post_id and self._prefix and AUTHOR_OR_POST_ID.fullmatch(key):
            post_ids = self._candidates.get("post_id", {})
            self._candidates["post_id"] = {account_id.header: Origin.VALUES} | post_ids
            del self._headers[self._id], self.origins[self._id]
        elif handle.is_dense and not account_id.is_dense and len(self._headers[self._id]) == 1:
            del self._headers[self._id], self.origins[self._id]
        elif handle.distinct_count > 2 * account_id.distinct_count or (
            is_post_id and handle.distinct_fraction <= 0.5 and key == "id" and not self._has_counts
        ):
            self.ambiguities.append(
                f"has ids in {account_id.header!r} and handles in {handle.header!r} that are not "
                "of the same accounts"
            )

    def _assign_page(self) -> None:
        """Take a channel as the author, unless the rows may have been posted there by others."""
        has_comments = any("comment" in name.lower() for name in self._candidates.get("text", ()))
        pages = self._list_fitting_columns(f"{self._prefix}page")
        if pages and pages[0].distinct_count > 1 and not has_comments:
            is_id = normalize_header(pages[0].header).endswith("id")
            field = self._id if is_id else f"{self._prefix}screen_name"
            self.assign(field, pages[0], Origin.PATTERN)

    def _apply_fallbacks(self) -> None:
        """Take a title or a description as the text, where each post has its own."""
        if "text" not in self.origins and "text" in self._candidates.get("text", ()):
            column = self._columns["text"]
            if not column.has_shape("flag"):  # the field's own name: posts may be just numbers
                self.assign("text", column, Origin.ALIAS)
        has_context = self.get_column("created_at") and (self.author or self.get_column("post_url"))
        for field in ("title", "description"):
            for column in self._list_fitting_columns(field):
                variation = self.author.compute_variation(column) if self.author else None
                is_per_post = column.distinct_fraction > 0.5 and (
                    variation > 0.5
                    if variation is not None
                    else field == "title" and not self._has_counts
                )
                is_per_post |= field == "title" and self._headers.get("text") == ["selftext"]
                if is_per_post and has_context and not self.get_column("text"):
                    self.assign("text", column, Origin.VALUES)
                elif (
                    is_per_post
                    and field == "title"
                    and "text" in self.origins
                    and "title" not in self.origins
                ):
                    self.assign("title", column, Origin.PATTERN)


def _is_coarser(column: Column, other: Column) -> bool:
    return (
        0 < 1.5 * column.distinct_count < other.distinct_count
        and 1.5 * column.distinct_fraction < other.distinct_fraction
    )


def _is_identifier(column: Column) -> bool:
    is_count = column.compute_match_fraction(r"^-?\d{1,4}([.,]\d+)?$") > 0.5
    return (
        not is_count
        and column.compute_shape_fraction("token", *NUMERIC) >= 1 - MAX_DISPLAY_NAME_FRACTION
    )
