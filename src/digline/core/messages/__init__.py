"""The one reader of messages: from JSON data in any known form to digline's own, that of OpenAI's chat API.

It knows a closed set of shapes and raises `UnknownShape` for the rest, since what it passed over could be a tool call
or a leak. A reply that it has read may have two more keys, `reasoning` and `finish_reason`.
"""

from digline.core.messages.conversation import read_messages
from digline.core.messages.envelopes import finish_reason_in, is_reply, read_reply, read_request
from digline.core.messages.parts import UNREAD_CALL, read_call
from digline.core.messages.shapes import UnknownShape, shape
from digline.core.messages.stops import is_cut, stop_of
