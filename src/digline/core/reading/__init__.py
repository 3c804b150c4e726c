"""Reading what a model wrote: its reasoning, its choice, and the text that checks search."""

from digline.core.messages.reasoning import split_reasoning, strip_reasoning
from digline.core.reading.characters import plain_typography, without_disguise
from digline.core.reading.comparing import composed, same
from digline.core.reading.splitting import sentences
