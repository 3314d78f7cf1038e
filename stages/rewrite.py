"""Stage: have an LLM rewrite the converted posts."""

from botsift.pipeline.rewrite import run_rewrite
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_rewrite(open_project())


if __name__ == "__main__":
    main()
