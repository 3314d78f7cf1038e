"""Normalise links and hashtags, so that cosmetic differences do not make separate items."""

import polars as pl

HASHTAG_SEQUENCE = pl.col("hashtags").list.join(" #").str.normalize("NFKC").str.to_lowercase()
TRACKING_PARAMETERS = (
    r"(?:utm|mtm|pk|mc|at|ns|hsa)_\w+|\w*clid|[gw]braid|igsh(?:id)?|mibextid|si|feature|ref"
    r"|ref_(?:src|url)|smid|smtyp|cmp|cmpid|ncid|ocid|xtor|spm|_ga|_gl|_hsenc|_hsmi|mkt_tok"
)
# Each match is replaced by its capture group, in this order.
TRACKING_PATTERNS = (
    r"()#[^/!].*$",  # a fragment, unless it is the route of a single-page application
    r"^(https?://(?:\w+\.)?(?:twitter|x)\.com/\w+/status/\d+)\?.*",
    rf"(?i)([?&])(?:(?:{TRACKING_PARAMETERS})=[^&#]*&?)+",
    r"()[?&]+$",
)
IGNORED_AFFIX_PATTERN = r"(?i)^https?://(?:www\.)?|/$"


def remove_tracking(link: pl.Expr) -> pl.Expr:
    """Return `link` without the parts that identify its sharer or campaign."""
    for pattern in TRACKING_PATTERNS:
        link = link.str.replace_all(pattern, "${1}")
    return link


def hash_link(link: pl.Expr) -> pl.Expr:
    """Return a hash of `link` that ignores tracking, the scheme, `www.` and a final slash."""
    return remove_tracking(link).str.replace_all(IGNORED_AFFIX_PATTERN, "").hash()
