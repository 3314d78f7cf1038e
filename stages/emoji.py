"""Stage: convert the posts' emojis to words."""

from botsift.pipeline.emoji import run_emoji
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_emoji(open_project())


if __name__ == "__main__":
    main()
