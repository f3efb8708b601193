"""The `infermeter` command of a pip install, which becomes the executable."""

import os
import signal
import sys

from ._errors import Error
from ._executable import environment, executable


def main() -> None:
    # Python ignores these, and the executable would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(executable(), ["infermeter", *sys.argv[1:]], environment())
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
