"""Several targets side by side: their figures, which is better, and which to pick."""

from digline.analysis.ranking.contrasts import ALL_ASSERTIONS, Contrast
from digline.analysis.ranking.figures import AssertionRate, Figures
from digline.analysis.ranking.matching import check_same_cases
from digline.analysis.ranking.places import Leaderboard, Place, leaderboard
from digline.analysis.ranking.side_by_side import Errors, counts_as_wrong
from digline.analysis.ranking.standing import MARGIN
