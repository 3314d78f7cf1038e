"""What the rewrite step would send to an LLM, without sending a post."""

from collections.abc import Mapping
from typing import Any

from botsift.core.files import create_private_directory
from botsift.pipeline import paths
from botsift.pipeline.ingest import run_ingest
from botsift.pipeline.sequence import run_text_steps
from botsift.pipeline.workspace import ProjectWorkspace
from botsift.text.llm.rewrite import DryRun


def describe_pending_rewrites(params: Mapping[str, Any]) -> str:
    """Run the steps up to the rewrite with the blocks in `params`, and say what it would send."""
    if params["rewrite"]["backend"] == "none":
        return "rewrite.backend is none, so it sends nothing."
    overrides = {"engine": "local", "rewrite": params["rewrite"] | {"dry_run": True}}
    with create_private_directory() as directory:
        workspace = ProjectWorkspace({**params, **overrides}, directory)
        run_ingest(workspace)
        try:
            run_text_steps(workspace)
        except DryRun as stop:
            return stop.plan
        if not workspace.read_json(paths.TEXT_PLAN):
            return "the model reads no rewritten post, so it sends nothing."
    return "every post has a stored rewrite, so it sends nothing."
