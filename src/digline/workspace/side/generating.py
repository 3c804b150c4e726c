"""Having a model write cases from documents, in rounds: each asks for as many as are still missing."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from digline.analysis.findings import Generated
from digline.core import Case, InputError, Run, Suite
from digline.core.values import did_you_mean, is_whole
from digline.datasets.generating import (
    GENERATING,
    KINDS,
    Attempt,
    Corpus,
    Dropped,
    Sieve,
    read_documents,
    search_prompt,
)
from digline.options import Options
from digline.store import Store, StoredRun
from digline.workspace.side.source import SideSource, Steps, json_subject
from digline.workspace.sources.source import Note, Subject

_TRIES = 3
"""The most questions that are asked for, for each case that is wanted."""
_MOST_ROUNDS = 10
_SEARCHED = 4
"""With the passage that a question was written from, so many more fit in a context of 4,000 tokens."""


@dataclass(frozen=True, kw_only=True)
class WriteCases(SideSource):
    """One round's prompts. Every later round is `about` the first, and has its number in its `purpose`.

    Attributes:
        terms: The run's name and tenant.
        cases: The prompts.
        keys: The JSON type of each of a reply's keys.
    """

    purpose: str  # type: ignore[misc]
    terms: Suite
    cases: Sequence[Case]
    keys: Mapping[str, str]

    def subject(self, about: Sequence[Run], options: Options) -> Subject:
        schemas = {key: {"type": kind} for key, kind in self.keys.items()}
        return json_subject(self.judge(options), self.cases, self.terms, **schemas)

    def earlier(self, store: Store) -> list[StoredRun]:
        return [
            run for run in super().earlier(store) if (run.suite, run.tenant) == (self.terms.name, self.terms.tenant)
        ]


class Generation:
    """One `generate` command.

    Args:
        model: Who writes.
        out: The cases file, from the project's folder.
        tenant: Whose documents they are.
        store: Where the runs are kept.
        steps: Makes them.
        note: Is told of each file that is passed over, before anything is paid for.
    """

    def __init__(self, model: Any, out: Path, tenant: str, store: Store, steps: Steps, note: Note) -> None:
        if out.suffix.lower() != ".jsonl":
            raise InputError(f"The cases are written as JSON Lines, so --out must end in .jsonl, got {out}.")
        self._model, self._out, self._store, self._steps, self._note = model, out, store, steps, note
        self._terms = Suite(out.stem, [], tenant=tenant)
        self._sieve = Sieve()
        self._dropped: Counter[str] = Counter()

    def carry_out(
        self, paths: Sequence[Path], count: int, kinds: Sequence[str], with_extension: bool, force: bool
    ) -> Generated:
        """Write the file. The arguments are those of `Workspace.generate`."""
        shares = _shares(count, kinds)
        documents, passed_over = read_documents(paths, self._store.root, with_extension)
        reasons = [f"{file}: {why}" for file, why in passed_over.items()]
        if not documents:
            raise InputError(*reasons, "There is no document to read. Name text, Markdown, HTML, PDF or Word files.")
        corpus = Corpus(documents)
        if "two_passages" in shares and len(corpus.passages) < 2:
            raise InputError("These documents make only one passage. Add more, or leave out --kind two_passages.")
        self._store.outputs.prepare(self._out, "cases file", force=force)
        for reason in reasons:
            self._note(f"Passed over {reason}")
        kept = [pair for kind, share in shares.items() for pair in self._cases(corpus, kind, share)]
        lines = (f"{json.dumps(case, ensure_ascii=False)}\n" for _, case in kept)
        return Generated(
            file=self._store.outputs.write(self._out, lines, "cases file", force=force) if kept else None,
            wanted=count,
            kept=len(kept),
            kinds={kind: sum(attempt.kind == kind for attempt, _ in kept) for kind in shares},
            dropped=dict(self._dropped.most_common()),
            documents=len(documents),
            covered=len({passage.document.name for attempt, _ in kept for passage in attempt.passages}),
            passed_over=passed_over,
            runs=self._steps.runs,
        )

    def _cases(self, corpus: Corpus, kind: str, wanted: int) -> list[tuple[Attempt, dict[str, Any]]]:
        kept: list[tuple[Attempt, dict[str, Any]]] = []
        tries_left = _TRIES * wanted
        for _ in range(_MOST_ROUNDS):
            size = min(wanted - len(kept), tries_left)
            if not size or self._has_ended():
                break
            tries_left -= size
            attempts = [
                Attempt(
                    kind, [passage, corpus.partner_of(passage, turn)] if kind == "two_passages" else [passage], turn
                )
                for passage, turn in corpus.next_passages(size)
            ]
            written = self._written(attempts)
            for attempt, case in self._unanswered(corpus, written) if kind == "unanswerable" else written:
                corpus.note_kept(attempt.passages[0])
                kept.append((attempt, case))
        return kept

    def _written(self, attempts: Sequence[Attempt]) -> list[tuple[Attempt, dict[str, Any]]]:
        """The cases that pass the checks in code."""
        keys = dict.fromkeys(KINDS[attempts[0].kind], "string")
        replies = self._replies({attempt.id: attempt.prompt for attempt in attempts}, keys)
        writer = self._steps.runs[-1].assertions[0].judge
        assert writer is not None
        written = []
        for attempt in attempts:
            try:
                if attempt.id in replies:
                    written.append((attempt, self._sieve.case_of(attempt, replies[attempt.id], writer.name)))
            except Dropped as reason:
                self._dropped[str(reason)] += 1
        return written

    def _unanswered(
        self, corpus: Corpus, written: Sequence[tuple[Attempt, dict[str, Any]]]
    ) -> list[tuple[Attempt, dict[str, Any]]]:
        """Those to which the model finds no answer in the closest passages of the whole corpus."""
        if not written or self._has_ended():
            return []
        prompts = {}
        for attempt, case in written:
            closest = dict.fromkeys([*attempt.passages, *corpus.search(case["question"], _SEARCHED)])
            prompts[attempt.id] = search_prompt(case["question"], list(closest))
        replies = self._replies(prompts, {"reason": "string", "answered": "boolean"})
        unanswered = {name for name, reply in replies.items() if not reply["answered"]}
        self._dropped += Counter(answered_after_all=len(replies) - len(unanswered))
        return [(attempt, case) for attempt, case in written if attempt.id in unanswered]

    def _replies(self, prompts: Mapping[str, str], keys: Mapping[str, str]) -> dict[str, Mapping[str, Any]]:
        """Make a side run, and give the replies that could be read, by their prompts' ids."""
        earlier = self._steps.runs
        first = [
            run for run in self._store.runs(self._terms.tenant, side_runs=True) if earlier and run.id == earlier[0].id
        ]
        writing = WriteCases(
            purpose=f"{GENERATING}, step {len(earlier) + 1}" if earlier else GENERATING,
            about=first,
            model=self._model,
            terms=self._terms,
            cases=[Case(name, prompt=prompt, metadata={"out": str(self._out)}) for name, prompt in prompts.items()],
            keys=keys,
        )
        run = self._steps.run(writing)
        replies = {result.case_id: result.verdicts[0].metadata for result in run.results if result.status == "pass"}
        if not run.stopped:  # What a stopped run lacks is still to be asked.
            self._dropped += Counter(no_reply=len(prompts) - len(replies))
        return replies

    def _has_ended(self) -> bool:
        return any(run.stopped or run.breached for run in self._steps.runs)


def _shares(count: int, kinds: Iterable[str]) -> dict[str, int]:
    """How many cases of each kind to write. A kind that is named twice has two shares."""
    kinds = list(kinds)
    for kind in kinds:
        if kind not in KINDS:
            raise InputError(f"--kind is one of {', '.join(KINDS)}, got {kind!r}." + did_you_mean(kind, KINDS))
    if not is_whole(count) or not len(kinds) <= count <= 100_000:
        raise InputError(f"--count must be a whole number from {len(kinds)} to 100,000, got {count!r}.")
    return Counter(kinds[at % len(kinds)] for at in range(count))
