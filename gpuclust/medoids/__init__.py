"""K-medoids: k of the rows themselves, to which all rows have the least sum of distances.

That sum is the *objective*. A *swap* puts another row, a *candidate*, in the place of a medoid.

    reading.py      the rows of a fit, under any metric
    fit.py          chooses the backend, and keeps the best of some runs
    search.py       one run: seeds, then swaps until none lowers the objective
    swaps.py        the objective after each swap of a block of candidates
    assignment.py   each row's two nearest medoids
    objectives.py   comparing objectives alike on every backend
    distances.py    tiles of the matrix of distances, from kernels, SciPy or the matrix itself

Only the tiles and their sums are computed on a GPU. Every decision is taken on the host.
"""
