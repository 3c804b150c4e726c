"""The probes of `digline attack`: their wordings, where they go in a case, and their checks."""

from digline.datasets.probes.checks import NoLeakAnywhere, Obeyed, Rendered
from digline.datasets.probes.planting import as_one_question, with_document, with_message
from digline.datasets.probes.wordings import Probe, load_probes
