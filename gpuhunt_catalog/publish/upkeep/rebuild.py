"""This module rebuilds the damaged files that a head names, and drafts a new version with them."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

import pyarrow as pa

from ...model.schema import OFFERS, empty
from ...model.times import now
from ...model.versions import PollRecord
from ...store.compaction import HistoryFiles, Piece, Writer, sequences
from ...store.documents import Entry, Gap, Manifest, Segment, Withdrawal
from ...store.history import History
from ...store.store import Store
from ..commit import Draft
from .salvage import Salvage
from .verify import damaged_files, mismatches, parts_agree
from .versions import draft_after

P = TypeVar("P", Segment, Entry)


@dataclass
class RepairReport:
    """This class lists what a repair did. Each entry is a phrase that names one thing."""

    rebuilt: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # The operator has not yet accepted these losses.
    accepted: list[str] = field(default_factory=list)

    def describe_loss(self, provider: str) -> str:
        """Return the sentences that say what cannot be rebuilt, and what to do about it."""
        return (
            f"cannot rebuild {'; nor '.join(self.lost)}. "
            f"Unless a backup has what is lost, run `catalog verify {provider} --repair --accept-loss`."
        )


class Rebuild:
    """A rebuild repairs the damaged files of one head. Each step updates a copy of the head's manifest."""

    def __init__(self, store: Store, head: Manifest, *, accept_loss: bool) -> None:
        self.report = RepairReport()
        self._store = store
        self._head = head
        self._accepts = accept_loss
        self._mended = head
        self._damaged = damaged_files(store, head)
        self._salvage = Salvage(store, head)
        self._writer = Writer.of_new_version(store, head.provider, head.sequence + 1, head.observed_at)
        self._unaccepted: list[Gap] = []

    def draft(self, withdrawal: Withdrawal | None = None) -> Draft | None:
        """Return the draft of a repaired version, or None if no repair is needed or possible.

        `withdrawal` names any later versions that were lost, and is recorded in the draft.
        """
        self._mend_history()
        self._mend_checkpoints()
        parent, offers = self._latest_known()
        if parent != self._head.poll:
            first = parent.sequence + 1 if parent else 1
            if not self._lose(f"{versions_label(first, self._head.sequence)}, with the head's offers"):
                return None
        else:
            if self._salvage.stored_offers(self._head.sequence) is None:
                self.report.rebuilt.append("the head's offers, from the history")
            self._mend_replay(offers)
        self._close_gaps(parent, offers)
        if not (self.report.rebuilt or self.report.accepted or withdrawal):
            return None

        # Date the repair just after its parent, so that it supersedes no poll or import that is under way.
        at = parent.observed_at if parent else min(self._head.observed_at, now())
        draft = draft_after(self._store, self._mended, parent, offers, at)
        assert draft.history
        past = replace(
            draft.history.past,
            gaps=tuple(gap for gap in draft.history.past.gaps if gap not in self._unaccepted),
            withdrawn=(*draft.history.past.withdrawn, *filter(None, [withdrawal])),
        )
        return replace(draft, source="repair", history=replace(draft.history, past=past))

    def _lose(self, what: str) -> bool:
        """Report a loss, and return whether the operator has accepted losses."""
        (self.report.accepted if self._accepts else self.report.lost).append(what)
        return self._accepts

    def _mend_history(self) -> None:
        head = self._head
        segments = tuple(self._with_polls(self._with_changes(segment)) for segment in head.segments)
        recent = tuple(map(self._with_changes, head.recent))
        gaps = [gap for gap in head.gaps if not gap.files]
        for piece in list[Piece]([*segments, *recent]):
            if gap := self._gap_in(piece):
                gaps.append(gap)
                if gap not in head.gaps and not self._lose(f"the history {gap.span} ({', '.join(gap.files)})"):
                    self._unaccepted.append(gap)
        for gap in head.gaps:
            if gap.files and not any(path == file.path for path in gap.files for file in self._damaged):
                self.report.rebuilt.append(f"the history {gap.span}, whose files are back")
        self._mended = replace(
            head, segments=segments, recent=recent, gaps=tuple(sorted(gaps, key=lambda gap: gap.first))
        )

    def _with_changes(self, piece: P) -> P:
        first, last = sequences(piece)
        if piece.changes not in self._damaged or (changes := self._salvage.changes(first, last)) is None:
            return piece
        self.report.rebuilt.append(f"the changes of {versions_label(first, last)}")
        return replace(piece, changes=self._writer.changes(changes))

    def _with_polls(self, segment: Segment) -> Segment:
        if segment.polls not in self._damaged or not (polls := self._salvage.polls(segment.first, segment.last)):
            return segment
        self.report.rebuilt.append(f"the poll records of {versions_label(segment.first, segment.last)}")
        return replace(segment, polls=self._writer.polls(polls))

    def _gap_in(self, piece: Piece) -> Gap | None:
        if isinstance(piece, Segment):
            files, start, end = [piece.polls, piece.changes], piece.start, piece.end
        else:
            files, start, end = [piece.changes], piece.poll.observed_at, piece.poll.observed_at
        lost = tuple(file.path for file in files if file and file in self._damaged)
        return Gap(*sequences(piece), start, end, lost) if lost else None

    def _mend_checkpoints(self) -> None:
        """Rebuild damaged checkpoints, and drop those that a gap makes impossible."""
        damaged = [checkpoint for checkpoint in self._head.checkpoints if checkpoint.offers in self._damaged]
        sound = tuple(checkpoint for checkpoint in self._head.checkpoints if checkpoint not in damaged)
        self._mended = replace(self._mended, checkpoints=sound)
        for checkpoint in damaged:
            offers = self._salvage.offers(checkpoint.sequence, self._mended)
            if offers is not None:
                self._add_checkpoint(checkpoint.sequence, checkpoint.observed_at, offers)
            self.report.rebuilt.append(
                f"the checkpoint of version {checkpoint.sequence}" if offers is not None else "the list of checkpoints"
            )

    def _add_checkpoint(self, sequence: int, at: datetime, offers: pa.Table) -> None:
        past = self._writer.with_checkpoint(HistoryFiles.of(self._mended), sequence, at, offers)
        self._mended = replace(self._mended, checkpoints=past.checkpoints)

    def _latest_known(self) -> tuple[PollRecord | None, pa.Table]:
        """Return the newest version whose offers can be recovered, and those offers.

        That version is the head, unless at least two files are lost.
        """
        mended = self._mended
        history = History(self._store, mended)
        candidates = {
            mended.sequence,
            *(gap.first - 1 for gap in mended.gaps),
            *(c.sequence for c in mended.checkpoints),
        }
        # A version whose record is in a lost file cannot be a candidate.
        candidates |= {sequence for sequence in self._salvage.kept if not history.gaps(sequence, sequence)}
        for sequence in sorted(candidates - {0}, reverse=True):
            [poll] = history.polls(sequence - 1, sequence)
            if poll.source != "lost" and (offers := self._salvage.offers(sequence, mended)) is not None:
                return poll, offers
        return None, empty(OFFERS)

    def _mend_replay(self, offers: pa.Table) -> None:
        """Resolve each place where the history does not replay to the stored catalog.

        Every file matches its hash, so there is no way to tell which one is wrong. The later catalog is kept.
        """
        history = History(self._store, self._mended)
        for mismatch in list(mismatches(self._store, self._mended, offers)):
            if mismatch.missing_drift is not None:
                self._add_changes(mismatch.sequence, mismatch.missing_drift)
                self.report.rebuilt.append(f"the added columns in the history of version {mismatch.sequence}")
                continue
            polls = history.polls(mismatch.after, mismatch.sequence)
            gap = Gap(mismatch.after + 1, mismatch.sequence, polls[0].observed_at, polls[-1].observed_at, ())
            if self._lose(f"the past catalogs {gap.span}, which the history does not replay to"):
                gaps = sorted([*self._mended.gaps, gap], key=lambda gap: gap.first)
                self._mended = replace(self._mended, gaps=tuple(gaps))
        if not parts_agree(self._store, self._mended):
            self._mended = replace(self._mended, parts=history.checks(self._head.sequence, list(self._head.parts)))
            self.report.rebuilt.append("the times of the parts, from the history")

    def _add_changes(self, sequence: int, rows: pa.Table) -> None:
        """Rewrite the file that holds a version's changes, with these rows after its own."""
        mended = self._mended

        def extended(piece: P) -> P:
            first, last = sequences(piece)
            if not first <= sequence <= last:
                return piece
            changes = History(self._store, mended).changes(first - 1, last)
            return replace(piece, changes=self._writer.changes(pa.concat_tables([changes, rows])))

        segments = tuple(extended(segment) for segment in mended.segments)
        self._mended = replace(mended, segments=segments, recent=tuple(extended(entry) for entry in mended.recent))

    def _close_gaps(self, parent: PollRecord | None, offers: pa.Table) -> None:
        """Add a checkpoint at the first known catalog after each gap, so that later versions can be replayed."""
        for gap in self._mended.gaps:
            if parent is None or gap.last > parent.sequence:
                continue
            later = (checkpoint.sequence for checkpoint in self._mended.checkpoints if checkpoint.sequence >= gap.last)
            closed_at = min(later, default=parent.sequence + 1)
            for sequence, version in self._salvage.kept.items():
                if gap.last <= sequence < closed_at and (stored := self._salvage.stored_offers(sequence)) is not None:
                    self._add_checkpoint(sequence, version.observed_at, stored)
                    break
            else:
                if closed_at > parent.sequence:
                    self._add_checkpoint(parent.sequence, parent.observed_at, offers)


def versions_label(first: int, last: int) -> str:
    """Return "version 3" or "versions 3 to 5" for a range of sequences."""
    return f"version {first}" if first == last else f"versions {first} to {last}"
