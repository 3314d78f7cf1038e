"""The BotRGCN baseline: its input features and its network."""

from collections.abc import Mapping
from typing import override

from botsift.core.tables import FLAG_COLUMNS
from botsift.detectors.inputs import FlagGroup, InputGroup, NumericGroup, VectorGroup
from botsift.detectors.network import NetworkDetector, NetworkSettings
from botsift.networks.botrgcn import BotRgcn

NUMERIC_COLUMNS = (
    "followers_count",
    "friends_count",
    "favourites_count",
    "statuses_count",
    "age_days",
    "screen_name_length",
)


class BotRgcnDetector(NetworkDetector[NetworkSettings]):
    block = "botrgcn"
    settings_class = NetworkSettings

    @override
    def get_input_groups(self) -> dict[str, InputGroup]:
        return {
            "bio": VectorGroup("bio_vector"),
            "posts": VectorGroup("post_vector"),
            "numeric": NumericGroup(NUMERIC_COLUMNS, log_scale=self.settings.counts == "log"),
            "categorical": FlagGroup(FLAG_COLUMNS),
        }

    @override
    def build_network(self, widths: Mapping[str, int]) -> BotRgcn:
        return BotRgcn(widths, channels=self.settings.channels, dropout=self.settings.dropout)
