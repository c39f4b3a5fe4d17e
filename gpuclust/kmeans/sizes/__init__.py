"""K-means with limits on the number of rows in a cluster.

For given centres, the cheapest labels that keep the limits solve a transportation problem. Its dual
puts a price on each centre, and the labels are the cheapest if

- each row is at the centre for which its cost plus the price is least, and
- only a full cluster has a price above 0, and only one of the least size a price below 0.

Most rows are far from any border between clusters, and stay where they are. So a round lists the
rows near a border, each with a few centres, and finds the cheapest labels for those by a flow on
the host. It starts from labels that keep the limits, and it ends with such labels at no higher a
cost. Lloyd's loop makes one round in each iteration. At its end, rounds go on until a pass over all
rows proves the conditions above. Start reading at `batch.LimitedBatch`.

Modules, from the bottom up
---------------------------
`limits`
    The limits, their checks, and some labels that keep them.
`border`, `listing`
    The rows near a border with their options, and the pass over the rows that lists them.
`heaps`, `network`, `paths`, `flow`
    The cheapest labels for those rows, by successive shortest paths between clusters.
`batch`, `run`
    The rounds, as Lloyd's loop sees them, and a whole run.

Words
-----
option
    A centre that is listed for a row, with the row's weighted deciding value to it: its cost.
regret
    What a row would save, in cost plus price, by leaving for its best other centre. It is negative
    for a row that would lose.
width
    A row is near a border if it would lose no more than this.
"""
