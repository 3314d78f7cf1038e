"""Stage: fit the detector once per run, and save run 0's bundle."""

from botsift.pipeline import paths
from botsift.pipeline.train import run_train
from botsift.pipeline.workspace import open_project
from botsift.report.card import attach_model_card
from botsift.runtime.process import keep_freed_memory, run_as_program


@run_as_program()
def main() -> None:
    keep_freed_memory()
    attach_model_card(run_train(open_project())).save(paths.BUNDLE)


if __name__ == "__main__":
    main()
