"""What commands say: messages on standard error, and short results on standard output."""

from __future__ import annotations

import logging
import sys

from arcspan.drawing import neutralise
from arcspan.system.files import atomic_output


def displayable(message: object) -> str:
    """A message that may quote the user's data, with nothing in it that controls a terminal."""
    return "\n".join(map(neutralise, str(message).split("\n")))


def show(result: object) -> None:
    """Print a result on standard output: in UTF-8, as all output is, whatever the locale."""
    with atomic_output("-") as output:
        output.write(f"{displayable(result)}\n".encode())


def tell(message: object) -> None:
    print(displayable(message), file=sys.stderr)


class MessageHandler(logging.Handler):
    """Looks up standard error for each message, so that a progress bar can redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        tell(self.format(record))
