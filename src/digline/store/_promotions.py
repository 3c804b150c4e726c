"""Which runs a baseline was made from. Each such run's folder records a fingerprint of the baseline's content."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from hashlib import blake2b
from pathlib import Path

from digline.core import InputError, Run
from digline.core.values import StoredRun, plain
from digline.store import upgrade
from digline.store._files import read, write_stamped
from digline.store._run_files import read_run

MARKER = "promoted.json"


@dataclass(frozen=True)
class Promotion:
    """A promotion of a run, or of some of its cases. A run is named by its folder, or by "" if it is unknown.

    Attributes:
        baseline: The fingerprint of the baseline's file.
        promoted: When.
        whole: The run that was last promoted whole.
        cases: The run of each case that was promoted by itself since.
    """

    baseline: str
    promoted: datetime
    whole: str = ""
    cases: Mapping[str, str] = field(default_factory=dict)

    @property
    def runs(self) -> set[str]:
        """Every run that the baseline has results from."""
        return {self.whole, *self.cases.values()}


def _fingerprint(baseline: Path) -> str:
    """A fingerprint of a baseline's file, or "" if there is none. It ignores white space, which editors change."""
    found = blake2b(digest_size=12)
    try:
        with baseline.open("rb") as file:
            for line in file:
                found.update(line.removeprefix(BOM_UTF8).translate(None, b" \t\r\n"))
    except OSError:
        return ""
    return found.hexdigest()


def mark_promoted(folder: Path, baseline: Path) -> None:
    """Record in a run's folder that this baseline, as it is now, was made from it."""
    promotion = Promotion(_fingerprint(baseline), datetime.now(UTC))
    write_stamped(folder / MARKER, "promotion", plain(promotion))


def mark_cases_promoted(run: Run, case_ids: Sequence[str], before: Path, after: Path, folders: Sequence[Path]) -> None:
    """Record that the baseline `after` is the one `before` with these cases of `run`, in each of its runs' folders.

    The earlier records stay, since git may bring the earlier baseline back.
    """
    from digline.analysis.gate import matched_by_question  # Listing runs should not load the statistics.

    earlier = _promotion_of(before, folders)
    whole, cases = (earlier.whole, dict(earlier.cases)) if earlier else ("", {})
    baseline = read_run(before)
    for old, new in zip(baseline.outline, matched_by_question(baseline, run).outline, strict=True):
        if old.case_id != new.case_id:  # A row that has moved is no longer found in its run by its id.
            cases[new.case_id] = ""
    cases |= dict.fromkeys(case_ids, run.id)
    promotion = Promotion(_fingerprint(after), datetime.now(UTC), whole, cases)
    for folder in folders:
        if folder.name in promotion.runs:
            write_stamped(folder / f"promoted-{promotion.baseline}.json", "promotion", plain(promotion))


def _promotion_of(baseline: Path, folders: Iterable[Path]) -> Promotion | None:
    """Of the promotions in these runs' folders, the last that gave the baseline its present content."""
    markers = [file for folder in folders for file in folder.glob("promoted*.json")]
    content = _fingerprint(baseline) if markers else ""
    found = []
    for file in markers:
        with suppress(InputError):
            promotion = read(file, Promotion, "promotion")
            if content and promotion.baseline == content:
                found.append(replace(promotion, whole=file.parent.name) if file.name == MARKER else promotion)
    return max(found, key=lambda promotion: promotion.promoted.timestamp(), default=None)


def _stored(promotion: Promotion, folders: Sequence[Path], *, outline_only: bool) -> dict[str, Run]:
    """Those of a promotion's runs that can be read, by name."""
    runs = {}
    for folder in folders:
        if folder.name in promotion.runs:
            with suppress(InputError):
                runs[folder.name] = read_run(folder / "run.json", outline_only=outline_only)
    return runs


def _origins(baseline: Run, promotion: Promotion, runs: Mapping[str, Run]) -> list[tuple[Run, int]] | None:
    """For each of the baseline's cases, its run and its place there. `None` unless `runs` have them all."""
    places = {
        (name, result.case_id): (run, place) for name, run in runs.items() for place, result in enumerate(run.outline)
    }
    wanted = [(promotion.cases.get(result.case_id, promotion.whole), result.case_id) for result in baseline.outline]
    return [places[key] for key in wanted] if all(key in places for key in wanted) else None


def restored(file: Path, folders: Sequence[Path]) -> Run:
    """A baseline, with what it leaves out as far as its runs are in these folders.

    The id, date and commit are those of the run that was promoted whole. Each case has its own run's fingerprints,
    or else no case has any, since a comparison would take a few as proof that all the cases are unchanged.
    """
    baseline = read_run(file)
    promotion = _promotion_of(file, folders)
    if promotion is None:
        return baseline
    lacks_marks = any(item.is_unnamed and not item.question_mark for item in baseline.results)  # An earlier release's.
    runs = _stored(promotion, folders, outline_only=not lacks_marks)
    whole, origins = runs.get(promotion.whole), _origins(baseline, promotion, runs)
    if whole is None or (origins is None and not promotion.cases):
        return baseline
    results = [
        replace(result, promoted_alone=True) if result.case_id in promotion.cases else result
        for result in baseline.results
    ]
    for at, (run, place) in enumerate(origins or ()):
        mark = run.results[place].mark_question() if lacks_marks else results[at].question_mark
        results[at] = replace(
            results[at], digest=run.outline[place].digest, rules=run.outline[place].rules, question_mark=mark
        )
    return replace(
        baseline,
        id=whole.id,
        started=whole.started,
        commit=whole.commit,
        assertions=whole.assertions,
        results=tuple(results),
    )


def with_answers(file: Path, folders: Sequence[Path]) -> Run | None:
    """A baseline with each case's whole result, from that case's own run. `None` if one of those is gone."""
    promotion = _promotion_of(file, folders)
    if promotion is None:
        return None
    runs = _stored(promotion, folders, outline_only=False)
    origins = _origins(read_run(file), promotion, runs)
    if origins is None or promotion.whole not in runs:
        return None
    return replace(runs[promotion.whole], results=tuple(run.results[place] for run, place in origins))


def runs_behind(baseline: Path, runs: Sequence[tuple[StoredRun, Path]]) -> list[Path]:
    """The folders of the runs that a baseline was made from. `runs` are its suite's with theirs, oldest first."""
    if promotion := _promotion_of(baseline, [folder for _, folder in runs]):
        return [folder for _, folder in runs if folder.name in promotion.runs]
    unmarked = upgrade.unmarked_run_behind(baseline, runs, partial(read_run, outline_only=True))
    return [unmarked] if unmarked else []
