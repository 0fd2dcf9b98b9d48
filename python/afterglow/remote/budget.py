"""The memory that all viewers together may make a sensor hold. docs/contributing/protocol.md adds it up."""

from .messages import MAX_REQUEST_BYTES

MAX_VIEWERS = 32
MAX_CONNECTIONS = 40  # so that some can shake hands while every viewer has one

# For each connection.
INCOMING_BYTES = MAX_REQUEST_BYTES + 2**17  # inside ZeroMQ: the largest request, and a few small ones
QUEUED_PACKETS = 8  # inside ZeroMQ, on their way out

# For each viewer.
QUESTION_BYTES = 2**12  # the longest question, except for `configure`, which may carry a mask
WAITING_QUESTION_BYTES = MAX_REQUEST_BYTES + 2**15  # all of its questions that wait for their turn, together

# For all viewers. A new picture or answer is begun only while those that wait to be sent take less than this.
PICTURE_BYTES = 2**24
SMALL_ANSWER_BYTES = 2**24
LARGE_ANSWER_BYTES = 2**26
LARGE_FROM_BYTES = 2**23  # not a budget: an answer that may take more than this counts as large
TRACE_BYTES = 2**25  # of the traces that viewers were last sent, which are kept so that only changes need go

# While others wait for room, a viewer that has taken nothing of a picture or an answer for so long is forgotten.
ABANDONED_SECONDS = 10.0
