"""A viewer's records of one kind, which wait to be collected, also through a restart of the sensor."""

from typing import Generic, TypeVar

from ..core.records import Cursor, RecordLog
from .link import Link

C = TypeVar("C", bound=Cursor)


class Inbox(Generic[C]):
    """Copies one of the decoder's logs into a log of its own, since the decoder's begins anew with the sensor."""

    def __init__(self, link: Link, name: str, cursor_type: type[C]) -> None:
        self._link = link
        self._name = name
        self._source = Cursor(link.decoder.logs[name])
        self._log = RecordLog(self._source.log.kind)
        self.cursor = cursor_type(self._log)

    def fill(self) -> None:
        """Copies what has arrived. It is a listener of the link."""
        log = self._link.decoder.logs[self._name]
        if log is not self._source.log:
            self._source = Cursor(log, first=0)
        if log.records.count > self._source.position:
            self.cursor.count_lost(max(0, log.records.oldest - self._source.position))
            self._log.add(self._source.take_table())
