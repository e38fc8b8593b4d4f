"""The command line."""

import atexit
import gc
import sys
from collections.abc import Sequence

from maxboot.cli.app import application


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. Invalid input gives a message and exit status 2."""
    if arguments is None:
        # In a small command, collecting the libraries' long-lived objects is a third of the time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    application(arguments, prog_name="maxboot", obj=arguments)
