"""The reward rules, as Brian2 expressions for the reward of one column.

They read the trial's tally: ``votes`` for this column, ``right`` (the paper's H_C) and ``wrong``
(H_IC) out of ``presentations``, and ``is_label``, which is 1 for the right column. ``shares`` is
``votes``, with each unclear presentation divided among the columns that were in the running.
"""

_EQ3 = "(is_label * wrong - (1 - is_label) * right) / presentations"

RULES = {
    "eq3": _EQ3,
    "eq4": f"abs(right - wrong) / presentations * {_EQ3}",
    "votes": "is_label - votes / presentations",
    "shares": "is_label - shares / presentations",
}
