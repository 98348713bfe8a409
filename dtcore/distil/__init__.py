"""The `auto` method: an ensemble teaches one tree."""
