"""Collect the warnings and notices that a run gives its user on the way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


class Logbook(logging.Handler):
    """This handler keeps each message, and passes it on once unless `quiet`."""

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self._quiet = quiet
        self.messages: dict[str, bool] = {}  # and whether it is a notice, and no warning

    @property
    def warnings(self) -> list[str]:
        return [text for text, is_notice in self.messages.items() if not is_notice]

    @property
    def notices(self) -> list[str]:
        return [text for text, is_notice in self.messages.items() if is_notice]

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno < logging.WARNING:
            logging.getLogger().handle(record)
        elif (text := record.getMessage()) not in self.messages:
            self.messages[text] = getattr(record, "is_notice", False)
            if not self._quiet:
                logging.getLogger().handle(record)


@contextmanager
def logbook(quiet: bool) -> Iterator[Logbook]:
    logger, book = logging.getLogger("benchctl"), Logbook(quiet)
    logger.addHandler(book)
    was_propagating, logger.propagate = logger.propagate, False
    try:
        yield book
    finally:
        logger.removeHandler(book)
        logger.propagate = was_propagating
