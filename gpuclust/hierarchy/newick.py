"""`to_newick`."""

from collections.abc import Collection

from numpy.typing import ArrayLike

from gpuclust.hierarchy.cut import checked_names, checked_tree


def to_newick(Z: ArrayLike, names: Collection[object] | None = None) -> str:
    """Write a tree of any depth as Newick text, which tree viewers and phylogenetics tools read.

    Parameters
    ----------
    Z : array of shape (n - 1, 4)
        A linkage matrix, as `linkage` or SciPy returns it.
    names : sequence of length n, optional
        For the rows, in place of their numbers. Each is written between single quotes, with its
        own single quotes doubled, so that it may hold any character.

    Returns
    -------
    str
        The tree, with its leaves in the order of Z, and a semicolon. A branch's length is its
        parent's height less its own, and rows are at height 0. Where heights fall it is negative.

    See Also
    --------
    linkage : Build the tree.
    optimal_leaf_ordering : Put its leaves in the best order first.

    Examples
    --------
    >>> from gpuclust import linkage, to_newick
    >>> Z = linkage([[0], [1], [3]])
    >>> print(to_newick(Z, ["cat", "lynx (wild)", "Pallas's cat"]))
    ('Pallas''s cat':2.0,('cat':1.0,'lynx (wild)':1.0):1.0);
    """
    children, heights = checked_tree(Z)
    n = len(children) + 1
    labels = list(map(str, range(n)) if names is None else map(_quoted, checked_names(names, n)))
    children_of_merge = children.tolist()
    height_of_node = [0.0] * n + heights.tolist()

    parts = []
    root = 2 * n - 2
    pending: list[int | str] = [";", root]  # nodes and text, with the next to be written last
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            parts.append(item)
        elif item < n:
            parts.append(labels[item])
        else:
            left, right = children_of_merge[item - n]
            left_length = height_of_node[item] - height_of_node[left]
            right_length = height_of_node[item] - height_of_node[right]
            parts.append("(")
            pending += [f":{right_length})", right, f":{left_length},", left]
    return "".join(parts)


def _quoted(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"
