"""For your own tests: a scripted model, and the conformance suite that every plugin passes."""

from digline.testing._conformance import Conformance
from digline.testing._fake import FakeModel

__all__ = ["Conformance", "FakeModel"]
