"""Step: the posts whose emojis become words."""

from functools import partial

import polars as pl

from botsift.core.tables import TEXT_CHANGES_SCHEMA, iter_timelines
from botsift.pipeline import paths
from botsift.pipeline.workspace import Workspace
from botsift.runtime.progress import track_progress
from botsift.text.emojis import EmojiSettings, convert_post_emojis


def run_emoji(workspace: Workspace) -> None:
    """Store the posts that `emoji.mode` changes, or none if no planned feature reads them."""
    convert = partial(convert_post_emojis, mode=workspace.get_settings("emoji", EmojiSettings).mode)
    if not workspace.read_json(paths.TEXT_PLAN):
        workspace.write_batches([pl.DataFrame(schema=TEXT_CHANGES_SCHEMA)], paths.CONVERTED_POSTS)
        return
    posts = workspace.scan_table(paths.POSTS).select(TEXT_CHANGES_SCHEMA.names())
    timelines = track_progress(iter_timelines(posts), "Emojis", "batches")
    workspace.write_batches(workspace.engine.map(convert, timelines), paths.CONVERTED_POSTS)
