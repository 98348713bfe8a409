"""Pruning, one method to a file. Each reads the flat nodes and says which are to become leaves."""
