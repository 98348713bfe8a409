"""The decision log: its lines, reading them back, and making their decisions again."""
