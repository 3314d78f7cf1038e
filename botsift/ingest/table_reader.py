"""Configure `botsift.io` with the names and the record shapes of social media data."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, product

from botsift.ingest.aliases import STANDARD_ALIASES
from botsift.ingest.envelopes import extract_items
from botsift.ingest.export_profile import ExportProfile, list_profiles, load_profile
from botsift.ingest.headers import normalize_header, simplify_path
from botsift.ingest.options import MappingOptions
from botsift.io.raw_table import Vocabulary
from botsift.io.reader import TableReader


def get_table_reader(options: MappingOptions | None = None) -> TableReader:
    """Return a reader whose vocabulary has every alias, and the names in `options`."""
    options = options or MappingOptions()
    profiles = [load_profile(options.profile)] if options.profile else []
    user_names = [*filter(None, options.columns.values()), *_iter_aliases(profiles)]
    return TableReader(
        _get_vocabulary().extend(user_names),
        extract_items,
        partial(extract_items, requires_id=False),
    )


@cache
def _get_vocabulary() -> Vocabulary:
    return Vocabulary(_iter_aliases(list_profiles()), normalize_header, simplify_path)


def _iter_aliases(profiles: list[ExportProfile]) -> Iterator[str]:
    for profile, table_name in product(profiles, STANDARD_ALIASES):
        for fields in (STANDARD_ALIASES[table_name], profile.get_aliases(table_name)):
            yield from chain.from_iterable(fields.values())
