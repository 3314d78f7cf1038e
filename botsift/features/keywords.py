"""Split names and bios into words, in any script, and list the keywords of each topic.

A keyword matches whole words only. In scripts without spaces, a word is a maximal run of one
script, so ロボット (robot) does not contain ボット (bot), nor 自動車 (car) 自動 (automatic).
"""

import polars as pl

from botsift.features.names import join_names

WORD_PATTERN = "|".join(
    [
        r"[\p{Latin}\p{Cyrillic}\p{Greek}]+",
        r"[\p{Katakana}ー]+",
        r"\p{Hiragana}+",
        r"\p{Han}+",
        r"[\p{L}\p{M}--\p{Latin}]+",
        r"[0-9]+",
        r"[^\w\s]",
    ]
)
# Two spaces, so that adjacent matches can each consume one.
WORD_SEPARATOR = "  "
NEGATED_DECLARATION = (
    r"(?-u:\b)(?:not(?: an?)?|no(?: soy(?: un)?)?|keine?|pas un|não sou(?: um)?|non sono un|geen)"
    r" (?:(?:ro)?bot|automated)|не бот|(?:bot|ボット)(?:では|じゃ)(?:ない|ありません)|非bot"
)
NORMALIZED_TEXTS = {
    # "WeatherBot_24" has the word "bot". "weatherbot" has not, since it could be a surname.
    "name": join_names(" ").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2").str.to_lowercase(),
    "bio": pl.col("bio")
    .str.to_lowercase()
    .str.replace_all(r"https?://\S+", " http ")
    .str.replace_all(NEGATED_DECLARATION, " nobot "),
}
# Space-separated regexes, in which "_" separates two words and "~" allows a hyphen or nothing.
# The training data is mostly English and too small to learn each synonym, so they share a count.
_KEYWORDS = {
    "bot": "(?:twitter|news)?bot ボット бот 봇",
    "automation": (
        "automated autom[aá]ti[cz](?:ally|amente|ad[oa]) automatisch automatisiert[a-z]* "
        "automatiquement automatisée? auto~(?:tweet|post|toot|gen|feed|updat)[a-z]* hourly markov "
        "(?:every|each|per|once_an?|twice_an?|times_an?)_(?:[a-z0-9]+_)?(?:hour|minute|min)s? "
        "rss feeds? ebooks mirror(?:s|ed|ing)?_(?:of|from|account) cross~post[a-z]* "
        "(?:un|not_)monitored 自動(?:投稿|更新|配信)? 自动(?:发布|更新|转发)"
    ),
    # Parodies and fan accounts say these too.
    "operator": (
        "(?:un|in|non?~)off?i[cz]i[a-z]+ not_affiliated 非公式 by_@ "
        "(?:made|built|created|maintained|run|powered|operated|developed)_by"
    ),
    "feed": (
        "news not[ií]cias nachrichten actualités notizie headlines breaking latest updates? "
        "alerts? daily jobs? deals? quotes facts tips trending weather articles stories videos "
        "pics generated mirror bridge ニュース новости"
    ),
    "promotion": (
        "follow~(?:back|me|us) f_4_f free buy cheap discount offers? sale shop click visit earn "
        "money marketing seo promo[a-z]* giveaways? airdrops? crypto[a-z]* bitcoin nfts? forex "
        r"casino dating sexy? porn xxx best services? online 18_\+"
    ),
    "first_person": "i my me im myself ich meine? je mon soy mi sono mi[oa] sou eu meu",
    "private_life": (
        "he she they_/_them opinions? views husband wife father mother dad m[ou]m student[a-z]* "
        "phd professor teacher journalist[a-z]* reporter editor writer author engineer researcher "
        "scientist director former retired alum[a-z]* fan lover enthusiast nerd proud born"
    ),
}
DECLARATION_TOPICS = ("bot", "automation")  # an account describes itself as automated


def _build_pattern(keywords: str) -> str:
    alternatives = "|".join(keywords.split()).replace("~", "(?:_-_|_)?")
    return f" (?:{alternatives.replace('_', WORD_SEPARATOR)}) "


KEYWORD_PATTERNS = {topic: _build_pattern(keywords) for topic, keywords in _KEYWORDS.items()}


def split_words(text: pl.Expr) -> pl.Expr:
    """Return the list of the words, numbers and symbols of `text`."""
    return text.str.extract_all(WORD_PATTERN)


def join_words(words: pl.Expr) -> pl.Expr:
    """Return the list `words` as the text that KEYWORD_PATTERNS match."""
    return " " + words.list.join(WORD_SEPARATOR) + " "


def extract_keyword(joined_words: pl.Expr, topics: tuple[str, ...]) -> pl.Expr:
    """Return the first keyword of the first of `topics` that `joined_words` has, or null."""
    matches = (joined_words.str.extract(KEYWORD_PATTERNS[topic], 0) for topic in topics)
    keyword = pl.coalesce(matches).str.strip_chars().str.replace_all(WORD_SEPARATOR, " ")
    return keyword.str.replace_all(r" ?([-/+]) ?", "$1")
