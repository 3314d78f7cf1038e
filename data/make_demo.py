"""Write the synthetic demo data set: python data/make_demo.py [DIRECTORY].

Every account, name and post is generated. Each feature is sampled given a latent `automation` in
[0, 1], whose distributions overlap between the classes, so no model can be perfectly accurate.
Some bots also form a ring that shares links, and others a burst of reposts.
All values come from one random stream: reordering any two samples changes the committed files.
"""

import csv
import math
import random
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path

ACCOUNT_COUNT = 600
COLLECTED_AT = datetime(2024, 6, 1)
RING_SIZE, RING_LINK_COUNT, RING_SPREAD_SECONDS = 6, 5, 40
BURST_SIZE, BURST_SPREAD_SECONDS = 40, 75
BURST_START = datetime(2024, 5, 29, 14, 7)
BURST_TEXT = "The harbour plan is a scandal, vote no on Sunday"
SYLLABLES = ("ka", "lo", "mi", "ren", "su", "tor", "vel", "na", "pi", "zo", "dra", "qui")
HOBBIES = ("cycling", "baking", "chess", "gardening", "films", "hiking", "jazz", "football")
GOODS = ("coins", "sneakers", "followers", "gift cards", "courses", "phones")
DAYS = ("today", "tonight", "this weekend", "this morning")
PERSONAL_BIOS = ("Mostly {hobby}, sometimes work", "Here for {hobby} and coffee", "{hobby} fan")
SPAM_BIOS = ("Best deals on {goods} every day", "Follow for free {goods}", "{hobby} news 24/7")
PERSONAL_POSTS = (
    "Loved the {hobby} {day}",
    "So tired of {hobby} {day}",
    "Anyone up for {hobby} {day}?",
    "Awful weather, no {hobby} {day}",
    "Thinking about {hobby} again",
)
SPAM_POSTS = (
    "Win free {goods} {day}! https://example.com/win",
    "Top 10 {goods} #deal https://example.com/top",
    "New {hobby} update https://example.com/news",
    "Amazing offer on {goods} {day}!",
)
REPLIES = ("thanks, that helps", "no way, I disagree", "see you {day}", "check my profile")
PERSONAL_EMOJI_POSTS = (
    "Best day ever 😍",
    "Missed the bus again 😭",
    "Well done 👍🏽",
    "Family time 👨‍👩‍👧",
)
SPAM_EMOJI_POSTS = ("Prices going up 🚀", "Hot sale 🔥", "Easy money 💰", "We are number 1️⃣")


def sample_text(rng: random.Random, templates: Sequence[str]) -> str:
    """Return one of `templates`, with random words in its placeholders."""
    words = {"hobby": rng.choice(HOBBIES), "goods": rng.choice(GOODS), "day": rng.choice(DAYS)}
    return rng.choice(templates).format(**words)


def generate_account(
    rng: random.Random, index: int, is_bot: bool, automation: float
) -> dict[str, object]:
    """Return one row of accounts.csv. Every fifteenth `index` is unlabelled."""

    def sample_count(human_median: float, bot_median: float) -> int:
        log_median = math.log(human_median) + automation * math.log(bot_median / human_median)
        return int(rng.lognormvariate(log_median, 1))

    def sample_flag(human_rate: float, bot_rate: float) -> str:
        return str(rng.random() < human_rate + automation * (bot_rate - human_rate)).lower()

    name = "".join(rng.choices(SYLLABLES, k=3))
    digits = rng.randrange(100, 99999) if rng.random() < 0.1 + 0.5 * automation else ""
    bio = sample_text(rng, SPAM_BIOS if rng.random() < automation else PERSONAL_BIOS)
    has_bio = rng.random() < 0.85
    age = timedelta(days=60 + min(sample_count(1800, 250), 5500))
    label = "bot" if is_bot else "human"
    return {
        "id": f"demo{index:04}",
        "label": "" if index % 15 == 0 else label,
        "source": "synthetic-demo",
        "name": name.title(),
        "screen_name": f"{name}{digits}",
        "bio": bio if has_bio else "",
        "created_at": (COLLECTED_AT - age).date(),
        "collected_at": COLLECTED_AT.date(),
        "followers_count": sample_count(300, 40),
        "friends_count": sample_count(250, 900),
        "statuses_count": 20 + sample_count(2000, 4000),
        "favourites_count": sample_count(1500, 60),
        "listed_count": sample_count(5, 1),
        "verified": sample_flag(0.06, 0),
        "protected": "false",
        "geo_enabled": sample_flag(0.45, 0.1),
        "default_profile": sample_flag(0.3, 0.8),
        "default_profile_image": sample_flag(0.03, 0.25),
    }


def generate_post_text(rng: random.Random, is_automated: bool, handles: Sequence[str]) -> str:
    """Return a post with an emoji, a repost of or reply to one of `handles`, or a plain post."""
    text = sample_text(rng, SPAM_POSTS if is_automated else PERSONAL_POSTS)
    type_quantile = rng.random()
    if type_quantile < 0.16:
        emoji_text = rng.choice(SPAM_EMOJI_POSTS if is_automated else PERSONAL_EMOJI_POSTS)
        return f"{emoji_text} {rng.choice(('', *DAYS))}".strip()
    if type_quantile < (0.45 if is_automated else 0.28):
        return f"RT @{rng.choice(handles[:2])}: {text}"
    if type_quantile < 0.5:
        return f"@{rng.choice(handles[:20])} {sample_text(rng, REPLIES)}"
    return text


def generate_timeline(
    rng: random.Random, automation: float, handles: Sequence[str]
) -> list[tuple[datetime, str]]:
    """Return the time and text of each of one account's posts, newest first."""
    posts = []
    created_at = COLLECTED_AT - timedelta(hours=rng.uniform(0, 72))
    post_count = rng.choice((0, 1, 4, 6, 8, 8, 10, 12, 14, 16))
    for _ in range(post_count):
        is_automated = rng.random() < automation
        gap_hours = rng.choice((1, 2)) if is_automated else rng.expovariate(1 / 15)
        created_at -= timedelta(hours=gap_hours)
        text = generate_post_text(rng, is_automated, handles)
        posts.append((created_at.replace(microsecond=0), text))
    return posts


def generate_follows(rng: random.Random, automations: Sequence[float]) -> list[tuple[int, int]]:
    """Return sorted pairs of account indices, more often between similar `automations`."""
    follows = set()
    for source, automation in enumerate(automations):
        for target in rng.sample(range(len(automations)), rng.randrange(9)):
            if target != source and rng.random() > 1.5 * abs(automation - automations[target]):
                follows.add((source, target))
                is_reciprocated = rng.random() > 0.5 + 0.5 * automation
                if is_reciprocated:
                    follows.add((target, source))
    return sorted(follows)


def generate_campaign_posts(
    rng: random.Random, ids: Sequence[object], author_handle: str
) -> list[tuple[object, datetime, str]]:
    """Return the posts of a link-sharing ring and of a burst of reposts, by distinct `ids`."""
    posts = []
    for link_index in range(RING_LINK_COUNT):
        start = BURST_START - timedelta(hours=11 * link_index + 5)
        for account_id in ids[:RING_SIZE]:
            created_at = start + timedelta(seconds=rng.randrange(RING_SPREAD_SECONDS))
            link = f"https://example.com/shop/{link_index}?utm_content={rng.randrange(10_000)}"
            posts.append((account_id, created_at, f"Cheap {rng.choice(GOODS)} {link}"))
    for account_id in ids[RING_SIZE : RING_SIZE + BURST_SIZE]:
        created_at = BURST_START + timedelta(seconds=rng.randrange(BURST_SPREAD_SECONDS))
        posts.append((account_id, created_at, f"RT @{author_handle}: {BURST_TEXT}"))
    return posts


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerows([header, *rows])


def write_demo(directory: Path) -> None:
    """Write accounts.csv, posts.csv and edges.csv to `directory`."""
    rng = random.Random(0)
    labels = [rng.random() < 0.45 for _ in range(ACCOUNT_COUNT)]
    automations = [
        rng.betavariate(4, 2) if is_bot else rng.betavariate(1.5, 4.5) for is_bot in labels
    ]
    accounts = [
        generate_account(rng, index, labels[index], automations[index])
        for index in range(ACCOUNT_COUNT)
    ]
    ids = [account["id"] for account in accounts]
    handles = [str(account["screen_name"]) for account in accounts]
    posts = []
    for account_id, automation in zip(ids, automations, strict=True):
        posts += [(account_id, *post) for post in generate_timeline(rng, automation, handles)]
    edges = [(ids[source], ids[target]) for source, target in generate_follows(rng, automations)]
    # The campaigns use bots that already post.
    posting_ids = {account_id for account_id, *_ in posts}
    bot_ids = [row["id"] for row in accounts if row["label"] == "bot" and row["id"] in posting_ids]
    posts += generate_campaign_posts(rng, rng.sample(bot_ids, RING_SIZE + BURST_SIZE), handles[2])
    posts.sort(key=lambda post: (post[0], COLLECTED_AT - post[1]))

    directory.mkdir(parents=True, exist_ok=True)
    write_csv(directory / "accounts.csv", accounts[0], map(dict.values, accounts))
    write_csv(directory / "posts.csv", ["account_id", "created_at", "text"], posts)
    write_csv(directory / "edges.csv", ["source_id", "target_id"], edges)


if __name__ == "__main__":
    write_demo(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "demo")
