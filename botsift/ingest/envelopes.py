"""Extract posts and accounts from the response pages and wrapper objects of APIs and tools."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from botsift.ingest.aliases import STANDARD_ALIASES
from botsift.ingest.headers import match_best_headers, normalize_header, normalize_headers
from botsift.io.flatten import Item
from botsift.io.json_records import Record

type Includes = Mapping[tuple[str, str], Record]  # by ("users" or "posts", id)

WRAPPER_KEYS = {"data", "_mastopy_data", "thread", "post", "tweet", "snippet", "topLevelComment"}
TIMELINE_KEYS = {
    *("statuses", "status", "tweets", "user_tweets"),
    *("posts", "toots", "timeline", "feed", "weibo"),
}
LIST_KEYS = {
    *TIMELINE_KEYS,
    *("data", "_mastopy_data", "results", "items", "records", "replies"),
    *("ancestors", "descendants", "users", "accounts", "profiles", "actors"),
    *("followers", "follows", "repostedBy", "likes", "parent"),
    *("comments", "messages", "children", "itemList"),
}
THREAD_KEYS = {"replies", "comments", "parent"}  # their siblings are a post, if it has an author
_ACCOUNTS, _POSTS, _EDGES = (
    STANDARD_ALIASES["accounts"],
    STANDARD_ALIASES["posts"],
    STANDARD_ALIASES["edges"],
)
IDENTITY_FIELDS = {field: _ACCOUNTS[field] for field in ("id", "screen_name")}
AUTHOR_KEYS = normalize_headers((*_POSTS["account_id"], *_ACCOUNTS["screen_name"], "core"))
ID_KEYS = AUTHOR_KEYS.union(*map(normalize_headers, (_POSTS["post_id"], *_EDGES.values())))
JETSTREAM_COLLECTIONS = ("app.bsky.feed.post", "app.bsky.feed.repost")


def extract_items(record: Record, requires_id: bool = True) -> Iterator[Item]:
    """Yield the posts and accounts in `record`, each with the key of the list that it was in.

    Without `requires_id`, any list of objects holds items, and any other object is one.
    """
    event = record.get("payload") if record.get("$type") == "message" else record
    if isinstance(event, dict) and "did" in event and (event is not record or "time_us" in event):
        yield from _extract_jetstream_post(event)
        return
    includes = index_includes(record.get("includes") or {})
    queue = [("", record)]
    for list_key, wrapped_item in queue:
        item = _unwrap_item(wrapped_item)
        if lists := _find_lists(item, LIST_KEYS if requires_id or list_key else set(item)):
            item = {key: value for key, value in item.items() if key not in lists}
            for key, children in lists.items():
                queue += ((key, _inherit_context(item, key, child)) for child in children)
            # The values next to a list may only describe the request, the chat or the video.
            if lists.keys() & {*THREAD_KEYS, "messages"}:
                if (
                    AUTHOR_KEYS.isdisjoint(map(normalize_header, item))
                    and "authorDisplayName" not in item
                ):
                    continue
            elif len(match_best_headers(item, _ACCOUNTS)) < 2:
                continue
        has_id = not requires_id or any(normalize_header(key) in ID_KEYS for key in item)
        if has_id and not (
            item.get("blocked") is True or item.get("notFound") or item.get("type") == "service"
        ):
            yield list_key, expand_references(item, includes)


def index_includes(includes: Record) -> Includes:
    """Return the users and posts of API v2's `includes` object by type and id."""
    return {
        ("users" if key == "users" else "posts", entry["id"]): entry
        for key in ("users", "tweets", "posts")
        for entry in includes.get(key) or ()
    }


def expand_references(post: Record, includes: Includes) -> Record:
    """Return an API v2 `post` with its author and its references, keyed by type, inlined."""
    if includes and (author := includes.get(("users", post.get("author_id", "")))):
        post = {"author": author} | post
    references = post.get("referenced_tweets") or post.get("referenced_posts")
    if not isinstance(references, list):
        return post
    # Both paths must exist, so that the post type is never inferred from the text.
    references_by_type: Record = {"retweeted": {"id": None}, "replied_to": {"id": None}}
    for reference in references:
        referenced_post = includes.get(("posts", reference["id"]), {})
        references_by_type[reference["type"]] = reference | referenced_post
    post = {key: value for key, value in post.items() if key != "referenced_posts"}
    return post | {"referenced_tweets": references_by_type}


def _unwrap_item(item: Record) -> Record:
    while wrappers := [key for key in WRAPPER_KEYS & item.keys() if isinstance(item[key], dict)]:
        wrapper = min(wrappers)
        item = {key: value for key, value in item.items() if key != wrapper} | item[wrapper]
    return item


def _find_lists(item: Record, list_keys: set[str]) -> dict[str, list[Record]]:
    """Return the non-empty lists of records in `item`, by key."""
    lists = {}
    for key in sorted(list_keys & item.keys()):
        value = item[key]
        if key == "likes" and isinstance(value, list):
            lists[key] = [
                like["actor"] for like in value if isinstance(like, dict) and "actor" in like
            ]
        elif key in THREAD_KEYS and isinstance(value, dict):
            lists[key] = [value] if value.keys() & {"comments", "data", "post", "blocked"} else []
        elif isinstance(value, list):
            lists[key] = [child for child in value if isinstance(child, dict)]
        elif isinstance(value, dict) and ("text" in value or "full_text" in value):
            lists[key] = [value]  # an account's latest post
    return {key: children for key, children in lists.items() if children}


def _inherit_context(parent: Record, list_key: str, child: Record) -> Record:
    """Return `child` with the collection date or the timeline's owner from `parent`."""
    if list_key == "data":
        return {"__twarc": parent.get("__twarc") or {"retrieved_at": None}} | child
    if list_key == "weibo" and "user" in parent:
        return {"user": parent["user"]} | child
    if list_key not in TIMELINE_KEYS or any(normalize_header(key) in AUTHOR_KEYS for key in child):
        return child
    if owner_key := next(iter(match_best_headers(parent, IDENTITY_FIELDS).values()), None):
        return {"owner_id": parent[owner_key]} | child
    return {"user": parent["user"]} | child if "user" in parent else child


def _extract_jetstream_post(event: Record) -> Iterator[Item]:
    """Yield a post or repost `event` in the shape of the API's post view."""
    commit = event.get("commit") or event
    if commit.get("collection") in JETSTREAM_COLLECTIONS and commit.get("record"):
        post_view = {
            "uri": f"at://{event['did']}/{commit['collection']}/{commit['rkey']}",
            "author": {"did": event["did"]},
            "indexedAt": event.get("time")
            or datetime.fromtimestamp(event["time_us"] / 1e6, UTC).isoformat(),
            "record": {"text": ""} | commit["record"],
        }
        yield "", post_view
