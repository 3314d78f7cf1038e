"""Stage: read any known format into the accounts, posts and edges tables."""

from botsift.pipeline.ingest import log_summary, run_ingest
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    log_summary(run_ingest(open_project()))


if __name__ == "__main__":
    main()
