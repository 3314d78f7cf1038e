"""Display names of detectors and features."""

DETECTOR_LABELS = {
    "ensemble": "the ensemble",
    "esa_botrgcn": "ESA-BotRGCN",
    "resgat_film": "ResGAT-FiLM",
    "botrgcn": "BotRGCN",
    "general": "the additive model",
    "forest": "the profile forest",
    "dna_lcs": "the digital DNA matcher",
    "trees": "the boosted trees",
    "specialists": "the specialists",
    "model": "this model",
    "model_on_one_post_without_edges": "this model, given one post and no follows",
}
FEATURE_LABELS = {
    "followers_count": "followers",
    "friends_count": "following",
    "favourites_count": "likes",
    "listed_count": "lists",
    "statuses_count": "posts",
    "age_days": "age in days",
    "screen_name_length": "handle length",
}


def get_detector_label(name: str) -> str:
    """Return the display name of the detector or ensemble member `name`."""
    return DETECTOR_LABELS.get(name, name.replace("_", " "))


def get_feature_label(name: str) -> str:
    """Return the display name of the feature `name`, which may be derived from other columns."""
    for column, label in FEATURE_LABELS.items():
        name = name.replace(column, label)
    return name.replace("_", " ")
