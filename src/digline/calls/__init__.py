"""What travels with a model call: its record, the perimeter and the one event loop. Not public."""

from digline.calls._functions import FunctionFailed, Functions, Returned, Threads, name_of, sharing_the_interpreter
from digline.calls._hosts import Host, Perimeter
from digline.calls._ledger import FUNCTION_CALL, SLOT, WATCHING, CallFailed, Keys, Ledger, Slot, Stopped, current_slot
from digline.calls._limiter import Limiter
from digline.calls._loop import LOOP, block, close_with, result_of, take_turns
from digline.calls._pictures import check_pictures, with_pictures
from digline.calls._planted import Planted
from digline.calls._role import JudgeRole, KnownModel, Role, TargetRole, is_role
from digline.calls.journal.cache import Cache
from digline.calls.journal.checksums import has_checksum, is_intact, with_checksum
from digline.calls.journal.lines import Address, LineFile, as_address, numbers_in, open_privately, read_line, write_all
from digline.calls.journal.packing import adapter_for, json_line, pack, unpack
from digline.calls.journal.record import TOOL_STARTED, Call, Contact, Entry, Lost, Seen, Sent, Side, Unserved, Void
from digline.calls.journal.saved import Replayed
