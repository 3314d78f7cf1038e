"""Stage: choose the feature steps that the model needs."""

from botsift.pipeline.plan import run_plan
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_plan(open_project())


if __name__ == "__main__":
    main()
