"""From a source and its options to stored runs, under the seal where there is a perimeter."""

from digline.workspace.running.request import options_of
from digline.workspace.running.sealing import SealedRunner
