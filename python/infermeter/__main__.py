"""The `infermeter` command of a pip install, which becomes the executable."""

import os
import signal
import sys

from ._embedding import torch_variables
from ._errors import Error
from ._executable import environment, executable


def main() -> None:
    # Python ignores these, and the executable would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    words = sys.argv[1:]
    # Eager PyTorch is no back end of the other commands, since it runs no model files.
    variables = torch_variables() if words[:1] == ["backends"] and "--check" in words else {}
    try:
        os.execve(executable(), ["infermeter", *words], environment() | variables)
    except (Error, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
