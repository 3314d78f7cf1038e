"""Bot Repository archives: NAME.tsv has the labels, and NAME_tweets.json the accounts."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched

from botsift.core.errors import BotsiftError
from botsift.ingest.collector import Collector
from botsift.ingest.export_profile import get_profile
from botsift.ingest.loader import TableLoader
from botsift.ingest.table_reader import get_table_reader
from botsift.ingest.values import ValueConverter
from botsift.io.delimited import DelimitedFile
from botsift.io.files import InputFile
from botsift.io.flatten import Item, build_text_frame
from botsift.io.json_records import Record
from botsift.io.raw_table import SourceLocation

ACCOUNTS_SUFFIX = "_tweets.json"


def select_files(files: Sequence[InputFile]) -> list[InputFile]:
    """Return each accounts file among `files` that has a labels file, followed by that file."""
    files_by_name = {str(file.name): file for file in files}
    selected = []
    for name, file in files_by_name.items():
        labels_name = name.removesuffix(ACCOUNTS_SUFFIX) + ".tsv"
        if name.endswith(ACCOUNTS_SUFFIX) and labels_name in files_by_name:
            selected += [file, files_by_name[labels_name]]
    return selected


def load_files(files: Sequence[InputFile], collector: Collector) -> None:
    """Add the accounts and labels in the selected `files` to `collector`."""
    for accounts_file, labels_file in batched(files, 2, strict=True):
        parse_record = partial(_parse_account, source=labels_file.name.stem)
        table = get_table_reader().read_json(accounts_file, parse_record)
        TableLoader(table, get_profile("bot-repository"), collector, "accounts").load()
        _load_labels(labels_file, collector)


def _parse_account(record: Record, source: str) -> Iterator[Item]:
    # The record is a post without its text. Its date is when the account was observed.
    yield "accounts", record["user"] | {"source": source, "collected_at": record.get("created_at")}


def _load_labels(file: InputFile, collector: Collector) -> None:
    """The file has no header."""
    location = SourceLocation(str(file.name), "line")
    line_numbers, labels = [], []
    for line_number, cells in DelimitedFile(file, file.encoding, delimiter="\t").iter_rows():
        if not "".join(cells).strip():
            continue
        if len(cells) != 2:
            raise BotsiftError(
                f"{location.describe_row(line_number)}: expected an id, a tab and a label."
            )
        line_numbers.append(line_number)
        labels.append({"id": cells[0], "label": cells[1]})
    rows = ValueConverter(location).convert_batch(build_text_frame(line_numbers, labels))
    collector.add_rows("labels", rows, location)
