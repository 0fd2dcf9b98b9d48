"""A block's output message ports, which keep their receivers running until the block has sent its last message."""

import threading
from collections.abc import Iterator
from typing import Any

import pmt
from gnuradio import gr

_running: set["OutputPorts"] = set()
_lock = threading.Lock()  # for `_running`, so that of two blocks that end together one is the last


def _subscribers(block: Any, port: Any) -> Iterator[Any]:
    """Yields each subscriber of a port, as a PMT pair of the receiving block's name and its port."""
    rest = block.message_subscribers(port)
    while not pmt.is_null(rest):
        yield pmt.car(rest)
        rest = pmt.cdr(rest)


def _name(subscriber: Any) -> str:
    return str(pmt.symbol_to_string(pmt.car(subscriber)))


class OutputPorts:
    """Sends a block's messages through a relay that is not part of the flowgraph.

    At a stream's end, GNU Radio ends a block's receivers and only then calls its `stop`, which is the first that the
    block hears of it. What the end completes, such as the last emission, would come too late. So during a run the
    receivers subscribe to the relay, where the scheduler does not see them, and `close` ends them.
    """

    def __init__(self, block: Any) -> None:
        self._block = block
        self._sender = block  # or the relay, during a run
        self._ports: list[Any] = []
        self._receivers: list[tuple[Any, Any]] = []  # of this run: a port and one of its subscribers
        self._blocks: set[Any] = set()  # that the flowgraph has connected to a port directly

    def register(self, *ports: Any) -> None:
        for port in ports:
            self._block.message_port_register_out(port)
            self._ports.append(port)

    def is_connected(self, port: Any) -> bool:
        return not pmt.is_null(self._sender.message_subscribers(port))

    def note_receiver(self, block: Any) -> None:
        """Takes a block that is being connected to a port, so that its queue can be looked at."""
        if hasattr(block, "nmsgs") and block is not self._block:
            self._blocks.add(block)

    def has_hidden_receiver(self, port: Any) -> bool:
        """Whether a receiver is known only by its name, as one on the other side of a hierarchical block's port is."""
        known = {block.alias() for block in self._blocks}
        return any(_name(subscriber) not in known for own, subscriber in self._receivers if own is port)

    def most_queued(self, port: Any) -> int:
        """The most messages that wait at a receiver of the port, of those receivers that are not hidden."""
        subscribers = [subscriber for own, subscriber in self._receivers if own is port]
        counts = (
            block.nmsgs(pmt.cdr(subscriber))
            for block in self._blocks
            for subscriber in subscribers
            if block.alias() == _name(subscriber)
        )
        return max(counts, default=0)

    def send(self, port: Any, message: Any) -> None:
        """Sends a message from a port. Any thread may call it."""
        self._sender.message_port_pub(port, message)

    def open(self) -> None:
        """Moves the receivers to a new relay. Call it at each start, since the flowgraph has subscribed them anew."""
        relay = gr.basic_block("afterglow_relay", None, None)
        self._receivers = [(port, each) for port in self._ports for each in _subscribers(self._block, port)]
        for port in self._ports:
            relay.message_port_register_out(port)
        for port, subscriber in self._receivers:
            relay.message_port_sub(port, subscriber)
        self._sender = relay
        for port, subscriber in self._receivers:
            self._block.message_port_unsub(port, subscriber)
        with _lock:
            _running.add(self)

    def close(self, has_stream_ended: bool) -> None:
        """Ends the receivers if the stream has ended, except those that another running sink still sends to."""
        with _lock:
            _running.discard(self)
            still_needed = {_name(subscriber) for other in _running for _, subscriber in other._receivers}
        relay = self._sender
        self._sender = self._block
        if not has_stream_ended:
            return  # the flowgraph is being stopped or rewired, so the receivers may be gone by the next message
        for port, subscriber in self._receivers:
            self._block.message_port_sub(port, subscriber)  # a display still takes clicks
            if _name(subscriber) in still_needed:
                relay.message_port_unsub(port, subscriber)
        relay.notify_msg_neighbors()  # which tells the relay's remaining subscribers that they are done
