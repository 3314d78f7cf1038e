"""Stage: split the labelled accounts for each run."""

from botsift.pipeline.split import run_split
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_split(open_project())


if __name__ == "__main__":
    main()
