"""Hierarchical clustering: a spanning tree for single linkage, rounds of merges for the others.

To read it, start at `linkage`, which checks the input. `routes` chooses an algorithm, `build` runs
it, and `tree` turns its merges into SciPy's linkage matrix. `batch` builds many small trees, and
`connected/` those in which only the neighbours in a graph may merge.

A finished tree is used by `cut`, `leaf_order` (whose algorithm is in `paths`), `cophenetic` and
`newick`. `layout` places its leaves from left to right, and `distances` measures between them.

These words have one meaning throughout:

cost        A linkage distance in the form that an algorithm compares: squared, for instance, in
            Ward's. A cluster's own cost is that of merging with its nearest neighbour, so the
            cheapest clusters merge first.
height      The linkage distance itself, as the linkage matrix gives it.
kept, gone  The two clusters of a merge. Their union takes the number of `kept`.
live        The clusters that are not gone.
ceiling     The cost or height above which no merge is wanted.
active      The live clusters that may still merge below the ceiling.
pointer     A cluster's nearest neighbour and its cost. It goes stale when either of them merges,
            and the cost is then only a lower bound.
urgent      The clusters that are cheap enough to merge soon, but whose pointers are stale.
store       What the rounds get costs from: a matrix, centroids, or each cluster's member rows.
pool        To reduce the distances between two clusters' members to one: their maximum or mean.
trim        To drop the members of two clusters that cannot be in their farthest pair.
radius      A lower bound on the costs of all that a list of candidates leaves out. A candidate
            within it is proven to be the nearest.
screen      A quick search in low precision. It picks candidates, whose costs are then computed in
            float64, and allows for its rounding in the radius.
effort      The number of searches that have just failed to prove a nearest neighbour.
"""
