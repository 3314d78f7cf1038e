"""Stage: compute the post features on truncated timelines."""

from botsift.pipeline.truncation import run_truncation
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_truncation(open_project())


if __name__ == "__main__":
    main()
