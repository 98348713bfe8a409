"""The `dtserve` process, which `python -m dtserve` starts too."""

import sys
from importlib.util import find_spec


def run() -> None:
    if find_spec("fcntl") is None:
        sys.exit(
            "dtserve needs Linux or macOS. On Windows, run it in WSL or from its container image. "
            "Training and releasing with dtcore work here."
        )
    from dtserve.server.launcher import main

    main(prog_name="dtserve")


if __name__ == "__main__":
    run()
