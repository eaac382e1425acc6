"""What the champion's kernels keep during one decision."""

import numpy as np

SEARCH = np.dtype(
    [
        ("horizon", np.int64),  # the critic takes over when this many plays are left
        ("before_the_deal", np.bool_),  # and does so before the next hands are dealt
        ("open_plays", np.int64),  # so many last plays are solved with every hand open
        ("open_share", np.float64),  # what that counts for, beside the network's own ending
        ("critic_share", np.float64),  # what the critic counts for, at each play before those
        ("for_the_game", np.bool_),
        ("reads_each_seat", np.bool_),
        ("scored", np.int64),  # moves that the network has scored so far: the cost
        ("guesses", np.int64),
        ("likelihood", np.float64),  # summed over all guesses
        ("weight", np.float64),  # summed over the guesses that were played out
        ("squared_weight", np.float64),
    ],
    align=True,
)
# A hash table of what the network has said, in which a new entry replaces an old one.
MEMO = np.dtype([("key", np.int64), ("move", np.int64), ("likelihood", np.float64)])
MEMO_SIZE = 1 << 14
