"""Stage: hash the words and count the keywords in names and bios."""

from botsift.features import description
from botsift.pipeline.feature_step import run_feature_step
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_feature_step(open_project(), description.STEP)


if __name__ == "__main__":
    main()
