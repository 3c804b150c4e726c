"""Telling which code an answer came from, so that it is not reused once that code has changed."""

from digline.run.identity.actors import Describer
from digline.run.identity.git import current_commit
from digline.run.identity.opened import OpenedFiles
