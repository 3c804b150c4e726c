"""What a model can be in a suite: a target, a judge, a claim judge or a decision target."""

from digline.targets.roles.base import UnknownOption
from digline.targets.roles.json_writer import JsonWriter
from digline.targets.roles.registry import Spec, install_hint
