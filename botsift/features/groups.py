"""The feature groups: the units that training masks and that attributions are computed for."""

from botsift.core.tables import FLAG_COLUMNS
from botsift.features import activity, legacy_description, profile, timeline
from botsift.features.description import KEYWORD_COLUMNS, WORD_COLUMNS
from botsift.features.table import NETWORK
from botsift.text.sentiment import SENTIMENT_COLUMNS

SETTING_FLAGS = tuple(flag for flag in FLAG_COLUMNS if flag not in ("verified", "protected"))
PROFILE_GROUPS: dict[str, tuple[str, ...]] = {
    "followers": ("followers_count",),
    "following": ("friends_count",),
    "post_count": ("statuses_count",),
    "likes": ("favourites_count",),
    "lists": ("listed_count",),
    "age": ("age_days",),
    "names": (
        "screen_name_length",
        "screen_name_digits",
        "name_length",
        "name_digits",
        "name_ngrams",
        WORD_COLUMNS["name"],
        *KEYWORD_COLUMNS["name"],
        *legacy_description.FIELD_COLUMNS["name"],
    ),
    "bio": (
        "bio_length",
        "bio_vector",
        "bio_ngrams",
        WORD_COLUMNS["bio"],
        *KEYWORD_COLUMNS["bio"],
        *legacy_description.FIELD_COLUMNS["bio"],
    ),
    "details": ("has_location", "has_url"),
    "status": ("verified", "protected"),
    "settings": SETTING_FLAGS,
}
POST_GROUPS: dict[str, tuple[str, ...]] = {
    "wording": ("post_vector", "post_ngrams"),
    "sentiment": SENTIMENT_COLUMNS,
    "style": (
        "url_share",
        *profile.EMOJI_COLUMNS,
        *activity.STYLE_COLUMNS,
        *timeline.STYLE_COLUMNS,
    ),
    "kinds": (*activity.POST_TYPE_COLUMNS, "dna"),
    "repetition": (
        *activity.REPETITION_COLUMNS,
        *timeline.TEMPLATE_COLUMNS,
        *timeline.VARIETY_COLUMNS,
    ),
    "rhythm": (*activity.RHYTHM_COLUMNS, *timeline.CLOCK_COLUMNS, *timeline.GAP_COLUMNS),
    "app": timeline.APP_COLUMNS,
}
FEATURE_GROUPS = {**PROFILE_GROUPS, **POST_GROUPS, NETWORK: (NETWORK,)}
PROFILE_COLUMNS = tuple(column for group in PROFILE_GROUPS.values() for column in group)
POST_COLUMNS = ("posts_seen", *(column for group in POST_GROUPS.values() for column in group))
API_V1_ONLY_COLUMNS = ("favourites_count", *SETTING_FLAGS)
