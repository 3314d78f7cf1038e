"""The one sequence of steps. A DVC stage runs one step; `sequence` runs them in one process."""
