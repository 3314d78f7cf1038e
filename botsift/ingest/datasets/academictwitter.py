"""academictwitteR's directories: each page of API v2 is a data_N.json and a users_N.json."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched

from botsift.ingest.collector import Collector
from botsift.ingest.envelopes import Includes, expand_references, index_includes
from botsift.ingest.export_profile import get_profile
from botsift.ingest.loader import TableLoader
from botsift.ingest.table_reader import get_table_reader
from botsift.io.files import InputFile
from botsift.io.flatten import Item
from botsift.io.json_records import Record, read_first_records

POSTS_FILE_NAME = re.compile(r"data_(\d*\.json)$")


def select_files(files: Sequence[InputFile]) -> list[InputFile]:
    """Return each posts file among `files` that has a users file, followed by that file."""
    files_by_name = {str(file.name): file for file in files}
    selected = []
    for name, file in files_by_name.items():
        users_name = POSTS_FILE_NAME.sub(r"users_\1", name)
        if users_name != name and users_name in files_by_name:
            selected += [file, files_by_name[users_name]]
    return selected


def load_files(files: Sequence[InputFile], collector: Collector) -> None:
    """Add the posts in the selected `files`, with their authors, to `collector`."""
    for posts_file, users_file in batched(files, 2, strict=True):
        includes = index_includes(next(iter(read_first_records(users_file)), {}))
        table = get_table_reader().read_json(posts_file, partial(_parse_post, includes=includes))
        TableLoader(table, get_profile("academictwitter-pages"), collector).load()


def _parse_post(post: Record, includes: Includes) -> Iterator[Item]:
    yield "", expand_references(post, includes)
