"""Step: the accounts, posts and edges tables."""

import logging

from botsift.core.settings import validate_settings
from botsift.core.tables import Tables, select_newest_posts
from botsift.ingest.dataset import DataSettings, ingest_dataset
from botsift.ingest.summary import IngestSummary
from botsift.pipeline import paths
from botsift.pipeline.workspace import ProjectWorkspace, Workspace

logger = logging.getLogger(__name__)


def run_ingest(workspace: ProjectWorkspace) -> IngestSummary:
    """Read `data.path` and `data.labels` into `workspace`, and return what was read."""
    settings = workspace.get_settings("data", DataSettings)
    output_directory = workspace.directory / paths.INGEST
    return ingest_dataset(
        settings.path, output_directory, settings.labels, settings.max_posts, settings
    )


def add_tables(workspace: Workspace, tables: Tables) -> None:
    """Put `tables` that were ingested earlier into `workspace`, applying `data.max_posts`."""
    unused_paths = {"path": "", "labels": ""}
    settings = validate_settings(
        DataSettings, unused_paths | workspace.params.get("data", {}), "data"
    )
    workspace.write_table(tables.accounts, paths.ACCOUNTS)
    workspace.write_table(tables.posts.filter(select_newest_posts(settings.max_posts)), paths.POSTS)
    workspace.write_table(tables.edges, paths.EDGES)


def log_summary(summary: IngestSummary) -> None:
    """Log the counts in `summary`, and a warning for each cause of skipped rows."""
    logger.info("Read %s (%s): %s.", summary.name, summary.format, summary.describe_counts())
    for description in summary.describe_skipped():
        logger.warning("Skipped %s.", description)
