"""The perimeter's statement, for the customer's security officer. It needs nothing that redaction removes."""

from collections.abc import Iterator, Sequence

from digline.core import Run
from digline.core.values import SENTENCES, PerimeterRecord, Refusal, merged
from digline.report.document import Block, Listing, Medium, Note, Section, Span, Table, only
from digline.report.sections.account import uninspected
from digline.report.sections.report import TargetRun
from digline.report.words.headlines import alarms
from digline.report.words.language import numeral, tr, tr_n, tr_stored
from digline.report.words.phrases import few


def perimeter(targets: Sequence[TargetRun]) -> Iterator[Block]:
    """Each statement once, under the targets that it holds for. The terminal has it only if a run was watched."""
    groups: dict[object, list[TargetRun]] = {}
    for target in targets:
        record = target.run.perimeter
        terms = record and (record.allowed, record.enforced, record.sealed, record.outside, record.blocked)
        groups.setdefault(terms, []).append(target)
    blocks = [
        Section(tuple(own) if len(groups) > 1 else "", statement([target.run for target in own]))
        for own in groups.values()
    ]
    yield Section(tr("Perimeter"), blocks, id="perimeter", media=Medium.FILES)
    if any(target.run.perimeter for target in targets):
        yield only(Medium.TERMINAL, *blocks)


def statement(runs: Sequence[Run]) -> Iterator[Block]:
    """One statement for runs that had the same terms and findings, with their counts added up."""
    record, called = merged(*(run.perimeter for run in runs)), sorted({host for run in runs for host in run.hosts})
    unobserved, blocked = [], []
    if record is None:
        yield tr("No perimeter was recorded, so the connections of the process were not watched.")
        yield Span(tr("Only the hosts that digline itself called are known."), "strong")
        yield Listing(called, first=20) if called else tr("digline called no host.")
        if names := uninspected(runs):
            unobserved.append(
                tr("The suite's own code was not inspected, and may have reached any host: {names}.", names=names)
            )
    else:
        found = finding(record)
        yield _terms(record)
        yield Note(found, "alarm") if record.outside or record.blocked else Span(found, "strong")
        yield from _passed_on(record, called)
        # The alarms name every host, where the finding stops at the first few.
        yield only(Medium.PAGE, *(sentence for sentence in alarms(runs[0], None) if sentence != found))
        yield only(Medium.DETAILED, _hosts(record, called))
        named = {refusal.what for refusal in record.refusals}
        blocked = [*record.refusals, *(Refusal(what) for what in record.blocked if what not in named)]
        unobserved = _unobserved(record)
    yield Section(tr("Blocked"), [Listing(list(map(_refused, blocked)), first=20)], marker=Span(tr("BLOCKED"), "fail"))
    yield Section(tr("What could not be observed"), [Listing(unobserved, first=20)], marker=Span(tr("NOT OBSERVED")))
    if ids := [run.id for run in runs if run.id]:
        holds = tr_n("This holds for run {ids}.", "This holds for the runs {ids}.", len(ids), ids=", ".join(ids))
        yield only(Medium.PAGE, Note(holds))


def _passed_on(record: PerimeterRecord, called: Sequence[str]) -> Iterator[Block]:
    """The statement's main limit, if any host inside was reached."""
    outside = {item.host for item in record.hosts if not item.inside}
    if {*called, *(item.host for item in record.hosts)} - outside:
        limit = tr(
            "What the hosts inside the perimeter themselves pass on is not covered. A service or model server that "
            "this run did not start could have sent the data elsewhere, unseen."
        )
        yield only(Medium.DETAILED, Note(limit, "caution"))
        yield only(Medium.SCREEN, tr("What the hosts inside it pass on is not covered."))


def _hosts(record: PerimeterRecord, called: Sequence[str]) -> Block:
    """Each host that was reached, those outside first."""
    # A connection that was open already, or a remote worker's, may have carried digline's own calls unseen.
    seen = {item.host for item in record.hosts}
    rows = [
        (
            item.host,
            numeral(item.calls) if item.calls else "–",
            numeral(item.connections) if item.connections else "–",
            tr("inside") if item.inside else tr("OUTSIDE"),
        )
        for item in sorted(record.hosts, key=lambda item: item.inside)
    ]
    rows += [(host, "–", "–", tr("inside")) for host in called if host not in seen]
    headings = tr("Host"), tr("Calls by digline"), tr("Connections"), tr("Perimeter")
    return Table(headings, rows) if rows else tr("No host was seen to be reached.")


def _terms(record: PerimeterRecord) -> str:
    allowed = ", ".join(record.allowed) or tr("no host")
    if record.sealed:
        return tr(
            "The run was sealed: the kernel held all its processes to the perimeter, from start to end. "
            "The perimeter allows {hosts}.",
            hosts=allowed,
        )
    if record.enforced:
        return tr(
            "The run was not sealed, so this statement covers only what its Python code was seen to do. "
            "The perimeter allows {hosts}, and was enforced within those limits.",
            hosts=allowed,
        )
    return tr(
        "The run was not sealed. The perimeter allows {hosts}. It was watched, not enforced: nothing was blocked.",
        hosts=allowed,
    )


def _unobserved(record: PerimeterRecord) -> list[str]:
    """A sentence whose kind is unknown, as one from another version may be, stays as it was stored."""
    translated = {
        spot.sentence: tr(SENTENCES[spot.kind], what=", ".join(map(_used, spot.what.split(", "))), model=spot.model)
        for spot in record.blind_spots
        if spot.kind in SENTENCES
    }
    return [translated.get(sentence, sentence) for sentence in record.unobserved]


def _used(what: str) -> str:
    """An entry of a record, such as `program git`, as it reads in a sentence."""
    name = what.removeprefix("program ")
    return tr_stored(what) if name == what else tr("the program {name}", name=name)


def finding(record: PerimeterRecord) -> str:
    """Whether anything went outside the perimeter, or was stopped."""
    if record.outside:
        return tr("Reached outside the perimeter: {hosts}.", hosts=few(list(map(tr_stored, record.outside)), 20))
    if record.blocked:
        return tr("An attempt to go outside it was blocked, and no connection outside it was seen.")
    if any(spot.kind == "for_model" for spot in record.blind_spots):
        return tr("No connection outside it was seen, apart from preparing a model before it was given any case.")
    return tr("No connection outside it was seen.")


def _refused(refusal: Refusal) -> str:
    what = tr_stored(refusal.what)
    if refusal.case:
        return tr_n(
            "{what}, once, in the case {case}.",
            "{what}, {n} times, in the case {case}.",
            max(1, refusal.times),
            what=what,
            case=refusal.case,
        )
    if not refusal.times:  # It was counted in another target's run, or by an attempt that was cut short.
        return tr("{what}, in no known case.", what=what)
    return tr_n("{what}, once, in no known case.", "{what}, {n} times, in no known case.", refusal.times, what=what)
