"""`python -m dtcore.cli` is the `dtcore` command."""

from dtcore.cli import main

main(prog_name="dtcore")
