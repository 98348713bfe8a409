"""Files of any length through a tree, a batch at a time.

answering  encoded rows to answers; `surprises` counts what training never saw in them
columns    answers to the columns that `predict` adds; `paths` writes the last of them
output     frames to CSV, Parquet or JSON Lines
"""
