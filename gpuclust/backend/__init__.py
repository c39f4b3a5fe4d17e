"""What differs between NumPy and CuPy, and what every job shares.

`choice` picks the side for a job, and `cuda` finds out whether there is a GPU. `arrays` moves and
converts arrays. `settings`, `memory`, `threads`, `progress`, `fallbacks` and `errors` serve both
sides.
"""
