"""The name and bio features that bundles of release 0.3.0 read. No new model is trained on them.

Their keywords also match inside words, such as surnames. `keywords.py` replaces them.
"""

import polars as pl

from botsift.features.names import join_names

WORD_PATTERN = r"\p{L}+|[^\w\s]"


def _build_pattern(words: str, substrings: str = "") -> str:
    """Return a regex for any of the space-separated whole `words` or `substrings`."""
    # Unicode's word boundary would take the regex engine off its fast path.
    whole_words = rf"(?-u:\b)(?:{'|'.join(words.split())})(?-u:\b)"
    return "|".join([whole_words, *substrings.split()])


# The training data is mostly English and too small to learn each synonym, so they share a count.
KEYWORD_PATTERNS = {
    "bot": _build_pattern(
        "(?:twitter|ro|chat|news)?bot", r"ボット (?:^|\s)бот(?:\s|$) 봇 机器人 🤖"
    ),
    "automation": _build_pattern(
        r"autom[aá]t[a-z]+ auto.?(?:tweet|post|toot|gen|feed|updat)[a-z]* generated hourly markov "
        r"(?:every|each|per|once.an?|twice.an?|times.an?).(?:[a-z0-9]+.)?(?:hour|minute|min)s? "
        r"rss feeds? ebooks mirror[a-z]* bridge cross-?post[a-z]* (?:un|not.)monitored "
        r"(?:un|in|non?.)off?i[cz]i[a-z]+ not.affiliated "
        r"(?:made|built|created|maintained|run|powered|operated|developed).by by.@[a-z0-9_]+",
        "自動 非公式",
    ),
    "feed": _build_pattern(
        "news not[ií]cias nachrichten actualités notizie headlines breaking latest updates? "
        "alerts? daily jobs? deals? quotes facts tips trending weather articles stories videos "
        "pics",
        "ニュース новости",
    ),
    "promotion": _build_pattern(
        "follow.?(?:back|me|us) f4f free buy cheap discount offers? sale shop click visit earn "
        "money marketing seo promo[a-z]* giveaways? airdrops? crypto[a-z]* bitcoin nfts? forex "
        "casino dating sexy? porn xxx best services? online",
        r"18\+",
    ),
    "first_person": _build_pattern(
        "i my me im myself ich meine? je mon soy mi sono mi[oa] sou eu meu"
    ),
    "private_life": _build_pattern(
        "he she they/them opinions? views husband wife father mother dad m[ou]m student[a-z]* phd "
        "professor teacher journalist[a-z]* reporter editor writer author engineer researcher "
        "scientist director former retired alum[a-z]* fan lover enthusiast nerd proud born"
    ),
}
NORMALIZED_TEXTS = {
    # "WeatherBot_24" and "weatherbot" both become "weather bot".
    "name": join_names(" ")
    .str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    .str.to_lowercase()
    .str.replace_all(r"[0-9_]+", " ")
    .str.replace_all(r"(tal|ab|ca|cha)bot(?-u:\b)", "${1}bott")  # surnames
    .str.replace_all(r"bot(?-u:\b)", " bot"),
    "bio": pl.col("bio")
    .str.to_lowercase()
    .str.replace_all(r"https?://\S+", " http ")
    .str.replace_all(r"(?-u:\b)(?:not an?|no|keine?|pas un) (?:ro)?bot", "nobot"),
}
WORD_COLUMNS = {field: f"{field}_words" for field in NORMALIZED_TEXTS}
KEYWORD_COLUMNS = {
    field: tuple(f"{field}_{topic}_cues" for topic in KEYWORD_PATTERNS)
    for field in NORMALIZED_TEXTS
}
FIELD_COLUMNS = {
    field: (WORD_COLUMNS[field], *KEYWORD_COLUMNS[field]) for field in NORMALIZED_TEXTS
}
COLUMNS = (*FIELD_COLUMNS["name"], *FIELD_COLUMNS["bio"])


def build_expressions() -> dict[str, pl.Expr]:
    """Return the expression of each of COLUMNS on the accounts table. Words are not hashed yet."""
    expressions = {}
    for field, text in NORMALIZED_TEXTS.items():
        expressions[WORD_COLUMNS[field]] = text.str.extract_all(WORD_PATTERN)
        for column, pattern in zip(KEYWORD_COLUMNS[field], KEYWORD_PATTERNS.values(), strict=True):
            expressions[column] = text.str.count_matches(pattern)
    return expressions
