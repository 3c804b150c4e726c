"""Holding a run to its perimeter: the watch inside the process, and the seal around it."""

from digline.calls.perimeter.events import Purpose
from digline.calls.perimeter.watch import Watch, own_need
