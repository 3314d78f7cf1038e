"""Step: an LLM's rewrites of the posts whose emojis became words."""

from dataclasses import asdict

from botsift.core.errors import BotsiftError
from botsift.pipeline import paths
from botsift.pipeline.workspace import Workspace
from botsift.text.emojis import EmojiSettings
from botsift.text.encoder.settings import EmbedSettings
from botsift.text.llm.rewrite import rewrite_posts, select_posts_in_scope
from botsift.text.llm.settings import RewriteSettings


def run_rewrite(workspace: Workspace, successor: str | None = None) -> None:
    """Store the rewritten posts, and a record of the settings and counts.

    `successor` is an LLM to ask in place of `rewrite.model` for posts without a stored rewrite.
    """
    settings = workspace.get_settings("rewrite", RewriteSettings)
    if not workspace.read_json(paths.TEXT_PLAN):  # no feature would read the paid rewrites
        settings = RewriteSettings(backend="none")
    emoji_mode = workspace.get_settings("emoji", EmojiSettings).mode
    if settings.backend != "none" and emoji_mode != "text":
        raise BotsiftError(
            f"rewrite.backend={settings.backend} needs emoji.mode=text, not {emoji_mode}: "
            "the LLM rewrites the emojis' names."
        )
    accounts = workspace.read_table(paths.ACCOUNTS)
    is_embedded = workspace.get_settings("embed", EmbedSettings).select_embedded_posts(accounts)
    posts, counts = rewrite_posts(
        workspace.scan_table(paths.CONVERTED_POSTS),
        select_posts_in_scope(accounts, settings, is_embedded),
        settings,
        workspace.device,
        successor,
    )
    workspace.write_table(posts, paths.REWRITTEN_POSTS)
    record = {"config": settings.to_config().model_dump(), **asdict(counts)}
    workspace.write_json(record, paths.REWRITE_RECORD)
