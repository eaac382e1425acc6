"""Compiled code of the built-in agents. Private: kernels check no bounds."""
