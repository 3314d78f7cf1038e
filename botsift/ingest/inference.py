"""Decide what the rows of a table are and which column holds each field, or refuse to.

Names propose candidates, and values confirm or reject them. `mapping` applies the result.
"""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from typing import NoReturn

from botsift.core.errors import BotsiftError
from botsift.core.tables import COUNT_COLUMNS
from botsift.ingest.aliases import (
    AUTHOR_PREFIX,
    FOLLOWEE_ALIASES,
    FOLLOWER_ALIASES,
    LABEL_FIELDS,
    STANDARD_ALIASES,
    TableName,
)
from botsift.ingest.assignment import Assignment
from botsift.ingest.candidates import list_candidates
from botsift.ingest.columns import Column
from botsift.ingest.export_profile import ExportProfile
from botsift.ingest.headers import has_alias, match_best_headers, normalize_header
from botsift.ingest.mapping import POST_URL_AUTHOR, ColumnMapping, IdSource, Origin
from botsift.ingest.options import MappingOptions

EDGE_METADATA_FIELDS = {"id", "label", "source", "created_at"}  # account fields that edges have too
MAX_AUTHOR_DISTINCT_FRACTION = 0.8  # above it, the repeats may be namesakes in a table of accounts
GENERIC_ID = re.compile("(rest)?id(str)?|pk|uri")
POST_ADDRESS = r"/(status(es)?|posts?|video|comments|p)/\w|/app\.bsky\.feed\.|t\.me/\w+/\d"
# Such a header describes something other than the row's own post.
UNRELATED_HEADER = re.compile(
    "parent|repl|quot|retweet|repost|user|author|account|profile|updat|edit|modif|collect|scrap"
    "|crawl|retriev|fetch|extract|index|clean|translat|token|summar|error|^bio"
)


class MappingError(BotsiftError):
    """A table whose mapping is doubtful. `columns` is the proposed value of `--column`."""

    def __init__(self, message: str, columns: dict[str, str]) -> None:
        super().__init__(message)
        self.columns = columns


def classify_headers(
    headers: Collection[str], profile: ExportProfile, options: MappingOptions
) -> TableName | None:
    """Return the table that `headers` alone suggest, or None if they identify nothing."""
    posts = list_candidates(headers, "posts", profile, options)
    accounts = list_candidates(headers, "accounts", profile, options)
    has_account = bool(accounts.keys() & {"id", "screen_name"})
    account_fields = {name for name in accounts if set(accounts[name].values()) != {Origin.PATTERN}}
    if posts.get("text") and (has_account or posts.keys() & {"post_id", "post_url"}):
        return "posts"
    has_endpoints = _has_edge_endpoints(headers)
    if has_account and (not has_endpoints or account_fields - EDGE_METADATA_FIELDS):
        return "accounts"
    if has_endpoints:
        return "edges"
    return "posts" if posts.keys() & {"account_id", "post_url", "author.page"} else None


@dataclass
class MappingInference:
    """The inference for the table `name`, from the first rows of its `columns`."""

    name: str
    columns: dict[str, Column]
    profile: ExportProfile
    options: MappingOptions
    source: str = "DATA"  # the input, as the proposed command names it

    def infer_mapping(self, table_name: TableName | None = None) -> ColumnMapping:
        """Return the mapping to `table_name`, or to the table that the columns show.

        Raises:
            MappingError: The row type, the author, or an evident text or date is unsettled.
        """
        if (
            table_name is None
            and classify_headers(self.columns, self.profile, self.options) == "edges"
        ):
            table_name = "edges"
        if table_name not in (None, "posts"):
            return self.assign_columns(table_name).build_mapping()
        posts = self.assign_columns("posts")
        if table_name == "posts" or self._has_post_rows(posts):
            return self._resolve_posts(posts)
        return self._resolve_accounts(self.assign_columns("accounts"), posts)

    def assign_columns(self, table_name: TableName) -> Assignment:
        """Return the candidates for `table_name` that their values confirm."""
        candidates = list_candidates(self.columns, table_name, self.profile, self.options)
        return Assignment(table_name, self.columns, candidates)

    def _has_post_rows(self, posts: Assignment) -> bool:
        has_counts = any(posts.get_column(AUTHOR_PREFIX + name) for name in COUNT_COLUMNS)
        post_fields = ("post_id", "repost_of", "reply_to", "created_at")
        if "text" in posts.origins or (
            Origin.USER in map(posts.origins.get, post_fields) and not has_counts
        ):
            return True
        author, date, post_id = posts.author, *map(posts.get_column, ("created_at", "post_id"))
        addresses = filter(None, (post_id, posts.get_column("post_url")))
        has_address = any(column.compute_match_fraction(POST_ADDRESS) > 0.5 for column in addresses)
        has_post_id = post_id and not GENERIC_ID.fullmatch(normalize_header(post_id.header))
        if has_address or (author and date and (has_post_id or "repost_of" in posts.origins)):
            return True
        if not author or author.distinct_fraction > MAX_AUTHOR_DISTINCT_FRACTION:
            return False
        # Snapshots of a profile repeat its creation date and its bio.
        contents = filter(None, [date, *self._list_evident_columns(posts, "text")])
        return any((author.compute_variation(column) or 0) > 0.5 for column in contents)

    def _resolve_posts(self, posts: Assignment) -> ColumnMapping:
        id_source, ambiguities = self._infer_id_source(posts), []
        if not posts.get_column("account_id") and id_source is None:
            if not posts.get_column("post_id"):
                ambiguities.append("has no id column")
            ambiguities.append(
                "has no column that identifies the author (a post's id, a display name and a "
                "nested object do not)"
            )
        ambiguities += posts.ambiguities
        for field in ("text", "created_at"):
            evident = self._list_evident_columns(posts, field)
            if not evident or self._is_resolved(posts, field):
                continue
            variation = posts.author and posts.author.compute_variation(evident[0])
            is_per_post = (variation or 0) > 0.5 and evident[0].distinct_fraction > 0.5
            if len(evident) == 1 and is_per_post and not evident[0].has_shape("timestamp"):
                posts.assign(field, evident[0], Origin.VALUES)
            else:
                headers = " or ".join(repr(column.header) for column in evident[:4])
                ambiguities.append(f"may have the posts' {field} in {headers}")
        if ambiguities:
            self._raise_mapping_error(ambiguities, posts)
        return posts.build_mapping(id_source)

    def _is_resolved(self, posts: Assignment, field: str) -> bool:
        column = posts.get_column(field)
        if posts.is_off(field) or posts.origins.get(field) in (Origin.USER, Origin.PROFILE):
            return True
        if column is None or field != "text":
            return column is not None
        return len(column.values) < 5 or column.compute_shape_fraction("prose", "phrase") > 0

    def _infer_id_source(self, posts: Assignment) -> IdSource | None:
        """Return what identifies the author if no id does. None if an id does, or nothing."""
        account_id, handle = posts.get_column("account_id"), posts.get_column("author.screen_name")
        if account_id:
            is_handle = account_id is handle or account_id.compute_match_fraction("^@")
            return IdSource.HANDLE if is_handle and handle in (None, account_id) else None
        for field in ("post_id", "post_url"):
            column = posts.get_column(field)
            if column and column.is_dense and column.compute_match_fraction("^at://did:") == 1:
                posts.assign("post_url", column, Origin.VALUES)
                return IdSource.POST_URL
        if handle:
            return IdSource.HANDLE
        post_url = posts.get_column("post_url")
        if post_url and post_url.compute_match_fraction(POST_URL_AUTHOR) > 0.5:
            return IdSource.POST_URL
        if posts.get_column("author.name") and posts.get_column("author.created_at"):
            return IdSource.NAME_AND_CREATION_DATE
        return None

    def _resolve_accounts(self, accounts: Assignment, posts: Assignment) -> ColumnMapping:
        fields = {field for field in accounts.origins if accounts.get_column(field)}
        account_id, handle = accounts.get_column("id"), accounts.get_column("screen_name")
        id_source = IdSource.HANDLE if handle and account_id in (None, handle) else None
        if accounts.author is None and {"name", "created_at"} <= fields:
            id_source = IdSource.NAME_AND_CREATION_DATE
        elif accounts.author is None and "id" not in accounts.origins:
            self._raise_mapping_error(["has no id column"], posts)
        ambiguities = list(accounts.ambiguities)
        # With nothing of a profile, these rows may as well be posts.
        has_counts = not fields.isdisjoint(COUNT_COLUMNS)
        has_profile = has_counts or fields & {"bio", "label", "split", "verified", "location"}
        has_post_content = (
            self._list_evident_columns(accounts, "text") and "bio" not in accounts.origins
        )
        if "label" in fields and accounts.author and accounts.author.distinct_fraction == 1:
            has_post_content = False  # a labeller's notes
        has_other_values = any(column.values for column in accounts.list_unused_columns())
        is_dated = "created_at" in fields or self._list_evident_columns(accounts, "created_at")
        is_bare = not fields & {"screen_name", "name"}
        if not has_counts and (
            has_post_content or (has_other_values and not has_profile and (is_dated or is_bare))
        ):
            ambiguities.append("may hold posts or accounts")
        if ambiguities and accounts.origins.get("id") is not Origin.USER:
            self._raise_mapping_error(ambiguities, posts)
        has_labels = not accounts.origins.keys().isdisjoint(LABEL_FIELDS)
        if has_labels and len(accounts.origins.keys() - LABEL_FIELDS.keys()) == 1:
            accounts.table_name, id_source = "labels", None
        return accounts.build_mapping(id_source)

    def _list_evident_columns(self, assignment: Assignment, field: str) -> list[Column]:
        """Return the unused columns whose values are those of `field`, the most varied first."""
        ignored_keys = set(map(normalize_header, self.profile.ignore))
        columns = [
            column
            for column in assignment.list_unused_columns()
            if (key := normalize_header(column.header)) not in ignored_keys
            and not UNRELATED_HEADER.search(key)
            and column.is_dense
            and (
                column.compute_shape_fraction("prose") > 0.3
                if field == "text"
                else column.has_shape("date") or column.compute_shape_fraction("timestamp") == 1
            )
        ]
        return sorted(columns, key=lambda c: (-c.distinct_count, -sum(map(len, c.values))))

    def _raise_mapping_error(self, ambiguities: list[str], posts: Assignment) -> NoReturn:
        proposal: dict[str, Column | None] = {}
        for field in ("text", "created_at"):
            evident = [] if posts.is_off(field) else self._list_evident_columns(posts, field)
            is_resolved = self._is_resolved(posts, field)
            proposal[field] = posts.get_column(field) if is_resolved else next(iter(evident), None)
        author = posts.author or posts.get_column("author.name") or posts.guess_author()
        has_posts = any(proposal.values()) and (
            proposal["text"] or author is None or author.distinct_fraction < 1
        )
        proposal = (
            {"account_id": author} | proposal
            if has_posts
            else {"account.id": author or posts.get_column("post_id")}
        )
        headers = {field: column.header for field, column in proposal.items() if column}
        if not headers.keys() & {"account_id", "account.id"}:
            headers = {"account_id": "HEADER"} | headers
        headers |= self.options.columns
        arguments = [word for item in headers.items() for word in ("--column", "=".join(item))]
        command = shlex.join(["botsift", "inspect", self.source, *arguments])
        raise MappingError(
            f"{self.name} {', and '.join(ambiguities)}. It has "
            f"{', '.join(list(self.columns)[:30])!r}. Check this proposal, then pass the same "
            "options to any command (FIELD= maps nothing; account.id=HEADER declares rows of "
            f"accounts): {command}",
            headers,
        )


def _has_edge_endpoints(headers: Collection[str]) -> bool:
    edge_headers = match_best_headers(headers, STANDARD_ALIASES["edges"])
    endpoints = [edge_headers[end] for end in ("source_id", "target_id") if end in edge_headers]
    # Next to an account's id, a column called just `source` or `target` describes that account.
    if match_best_headers(headers, STANDARD_ALIASES["accounts"]).get("id") in endpoints:
        return len(endpoints) == 2 and has_alias(endpoints, FOLLOWER_ALIASES + FOLLOWEE_ALIASES)
    return len(endpoints) == 2
