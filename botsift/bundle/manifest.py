"""The manifest of a bundle. The field names are the keys of bundle.json."""

from typing import Any, Literal

from pydantic import Field

from botsift.core.settings import Settings
from botsift.features.graph import GraphSettings
from botsift.text.emojis import EmojiMode
from botsift.text.encoder.pinning import PinnedEncoder
from botsift.text.encoder.settings import PostLimit
from botsift.text.llm.settings import RewriteConfig

SAME_SOURCE = "test accounts"  # the key in `Manifest.tested` if no source was held out


class PreprocessingConfig(Settings):
    """The params that determine a model's features. Scoring applies the same ones."""

    max_posts: int | Literal["all"]
    emoji_mode: EmojiMode
    rewrite: RewriteConfig
    encoder: PinnedEncoder | None
    embedded_posts: PostLimit
    support_posts: PostLimit | Literal["same"]
    graph: GraphSettings


class TrainingData(Settings):
    """The origin and the size of the data that a model was trained on."""

    name: str
    format: str
    synthetic: bool
    accounts: int
    bots: int
    humans: int
    posts: int
    edges: int
    sources: dict[str, int]
    platforms: list[str]  # those with labels of both classes
    # The platform of each source that is that platform's only one: holding it out tests a
    # platform without labels.
    sole_source_platforms: dict[str, str] = Field(default_factory=dict)


class Manifest(Settings):
    """A bundle's detector, preprocessing, training data and test metrics."""

    detector: str
    params: dict[str, Any]
    known: list[str]  # the names of the features that the detector was trained on
    compared: list[str]  # the columns of the drift detector's decile test
    recipe: PreprocessingConfig
    data: TrainingData
    # The test metrics by name, for each held-out source or for SAME_SOURCE.
    tested: dict[str, dict[str, float | None]]

    def get_unseen_source_metrics(self, metric: str) -> list[float]:
        """Return the value of `metric` on each held-out source that has one."""
        values = (row.get(metric) for source, row in self.tested.items() if source != SAME_SOURCE)
        return [value for value in values if value is not None]

    def get_unseen_platform_metrics(self, metric: str) -> list[float]:
        """Return the value of `metric` on each held-out source that is a whole platform."""
        sources = self.data.sole_source_platforms
        values = (self.tested.get(source, {}).get(metric) for source in sources)
        return [value for value in values if value is not None]
