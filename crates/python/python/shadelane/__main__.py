"""The `shadelane` command, which `python -m shadelane` also runs."""

import signal
import sys

from ._native import run_command


def main() -> None:
    # Python's own handler would only note Ctrl-C, for an interpreter that is not running.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run_command(["shadelane", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
