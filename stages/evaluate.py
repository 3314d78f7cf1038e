"""Stage: write the metrics and the plot data."""

import sys

from botsift.pipeline.evaluate import run_evaluate
from botsift.pipeline.workspace import open_project
from botsift.report.training_summary import describe_audit_warnings, describe_training_run
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    metrics = run_evaluate(open_project())
    lines = [*describe_training_run(metrics), *describe_audit_warnings(metrics["audit"])]
    print(*lines, sep="\n", file=sys.stderr)


if __name__ == "__main__":
    main()
