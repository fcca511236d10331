"""`python -m mcrelay`: the process around a command."""

import io
import os
import sys

from mcrelay.errors import INTERRUPTED
from mcrelay.process_settings import tune_process

_PIPE_CLOSED = 141


def main() -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a policy's name is any file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    tune_process()
    try:
        from mcrelay.cli.main import execute  # slow enough to meet a Ctrl-C

        status = execute(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:  # as in `mcrelay show FILE | head`; exiting usually would flush again
        os._exit(_PIPE_CLOSED)
    if status == INTERRUPTED:
        sys.stdout.flush()
        os._exit(status)  # a thread may still be compiling
    return status


if __name__ == "__main__":
    sys.exit(main())
