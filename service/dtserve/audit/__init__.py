"""Writing the decision log."""
