"""Whether rows fall into groups at all: the one test that `choose_k` and `segment` share.

`weighing.py` gives the verdict. It works on a `sketch.py` of the rows, and looks for three signs:

    islands.py   groups of any shape with empty space around them
    dips.py      rows that thin out between neighbouring clusters
    clouds.py    clusters that are tighter than those of one cloud with the same columns
"""
