"""Stage: select the nodes and follow edges."""

from botsift.pipeline.graph import run_graph
from botsift.pipeline.workspace import open_project
from botsift.runtime.process import run_as_program


@run_as_program()
def main() -> None:
    run_graph(open_project())


if __name__ == "__main__":
    main()
