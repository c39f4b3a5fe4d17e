"""Trees in which only clusters that a graph connects may merge, as scikit-learn builds them.

A merge gives a cluster new neighbours, which may be nearer than any it had. So the rounds and the
chain do not apply: the cheapest edge of all merges next, in a sequential loop on the host.

    build.py     the entry; also single linkage, by Kruskal's algorithm
    graph.py     checks the graph, and joins its pieces
    ward.py      Ward's linkage, in which a merge changes the cost of all the union's edges
    pooled.py    complete and average linkage, in which it changes only edges that it doubles
    pairs.py     finds the edge between two clusters, for `pooled`
    widths.py    finds the clusters that are wider than a threshold, for cutting
    heap.py      the heap of both loops
    forest.py    union-find
"""
