"""One module per DVC stage. Each runs one step of `botsift.pipeline` on the project's files."""

from botsift.runtime.process import configure_process

# `python -m stages.NAME` imports this package first, before any numerical library.
configure_process()
