"""Stage: embed each account's bio and newest posts."""

from botsift.pipeline.embed import run_embed
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program, shorten_switch_interval


@run_as_program()
def main() -> None:
    shorten_switch_interval()
    run_embed(open_project())


if __name__ == "__main__":
    main()
