"""Stage: compute the behavioural DNA."""

from botsift.features import dna
from botsift.pipeline.feature_step import run_feature_step
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_feature_step(open_project(), dna.STEP)


if __name__ == "__main__":
    main()
