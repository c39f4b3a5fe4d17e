"""gpuclust beside its peers: `python -m benchmarks SUITE`.

A suite (`suites/`, `gpu/`) is a list of cases (`case.py`). `contest.py` times a case's
contestants and works out the ratio, `report.py` prints and saves it, and `against.py` compares
this tree with another checkout instead.
"""
