"""The published data sets: their authors, pages and files."""

from dataclasses import dataclass

BOT_REPOSITORY_URL = "https://botometer.osome.iu.edu/bot-repository"
BOT_REPOSITORY_PAGE = f"{BOT_REPOSITORY_URL}/datasets.html"


@dataclass(frozen=True)
class Download:
    """An openly published data set in one file."""

    file_name: str
    authors: str  # who collected and labelled it
    zenodo_page: str | None = None  # None for a data set in the Bot Repository
    md5: str | None = None  # the Bot Repository publishes no checksums

    @property
    def page(self) -> str:
        """The URL of the page that publishes the data set and its terms."""
        return self.zenodo_page or BOT_REPOSITORY_PAGE


# The archives that `botsift fetch bot-repository` downloads together.
ARCHIVE_AUTHORS = {
    "botometer-feedback-2019": "Yang et al.",
    "botwiki-2019": "Yang et al.",
    "cresci-stock-2018": "Cresci et al.",
    "gilani-2017": "Gilani et al.",
    "pronbots-2019": "Yang et al.",
    "verified-2019": "Yang et al.",
}
DOWNLOADS = {
    "cresci-2015": Download("cresci-2015.csv.tar.gz", "Cresci et al., IIT-CNR"),
    "cresci-2017": Download("cresci-2017.csv.zip", "Cresci et al., IIT-CNR"),
    **{name: Download(f"{name}.tar.gz", authors) for name, authors in ARCHIVE_AUTHORS.items()},
    "fox8-23": Download(
        "fox8_23_dataset.ndjson.gz",
        "Yang and Menczer",
        zenodo_page="https://zenodo.org/records/8035290",
        md5="15fe7f6fbd610084283587f97984792b",
    ),
}
# Data sets that their authors release on application only.
APPLICATION_PAGES = {
    "twibot-20": "https://github.com/BunsenFeng/TwiBot-20",
    "twibot-22": "https://github.com/LuoUndergradXJTU/TwiBot-22",
}
