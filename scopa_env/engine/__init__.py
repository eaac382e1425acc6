"""The rules, once, as numba functions over one row of state. Private: kernels check no bounds.

The game is that of the Hoyle's of Oxford rule sheet, with the common Italian rule where the sheet
is silent. Axis letters: B games, P players.
"""
