"""What a search may not do under safeguards: lose or invent a mark, invent digits, or loop."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from hfmt.model.marks import MARKS
from hfmt.model.vocabulary import BYTES, EOS, PAD, Vocabulary

# In nats. A beam that has placed a mark must outlive those that put it off, and ending without one is a last resort.
_MARK_OWED, _MARK_LOST = 2.0, 12.0
# No run of more characters may come twice, and nothing three times in a row, unless the source repeats itself.
_LONGEST_REPEAT, _SOURCE_REPEAT_TOKENS = 12, 3
_NO_MARK = len(MARKS)


class PieceTables(NamedTuple):
    """By id: which mark a piece is, its characters, and whether it has a digit."""

    mark: Tensor
    characters: Tensor
    has_digit: Tensor

    @classmethod
    def of(cls, vocabulary: Vocabulary, device: torch.device) -> Self:
        texts = [chr(min(int(piece[3:5], 16), 127)) if piece in BYTES else piece for piece in vocabulary.pieces]
        unwritten = set(vocabulary.never_generated)
        is_text = [index not in unwritten for index in range(len(texts))]
        tables = (
            [vocabulary.marks.get(index, _NO_MARK) for index in range(len(texts))],
            list(map(len, texts)),
            [is_written and any(map(str.isdecimal, text)) for is_written, text in zip(is_text, texts, strict=True)],
        )
        return cls(*(torch.tensor(table, device=device) for table in tables))


class Constraints:
    """The state of one batch. Tensors are [sentences, beams, ...], and follow the search as it reorders and shrinks."""

    def __init__(self, tables: PieceTables, source: Tensor, is_source: Tensor, beams: int) -> None:
        self.tables = tables
        self.mark_ids, self.digit_ids = (tables.mark < _NO_MARK).nonzero()[:, 0], tables.has_digit.nonzero()[:, 0]
        in_source = source.new_zeros(len(source), _NO_MARK + 1).scatter_add_(1, tables.mark[source], is_source.long())
        self.owed = in_source[:, None, :].repeat(1, beams, 1)
        self.has_marks = bool(in_source[:, :_NO_MARK].any())
        # Where marks carry the numbers, any digit is an invention.
        may_write_digits = (tables.has_digit[source] & is_source).any(1) | (not len(self.mark_ids))
        self.digit_bias = torch.where(may_write_digits, 0.0, -torch.inf)[:, None, None]
        self.may_repeat = _repeats_itself(source, is_source)[:, None, None]
        # For each earlier token: the characters up to it that also end the hypothesis, and those that follow it.
        self.matched = source.new_zeros(len(source), beams, 0)
        self.since = self.matched.clone()

    def debt(self) -> Tensor:
        """What each hypothesis starts behind by, and wins back mark by mark."""
        return _MARK_OWED * self.owed[:, :, :_NO_MARK].sum(2)

    def apply(self, log_chances: Tensor, tokens: Tensor) -> None:
        """Change the next token's `log_chances` in place. `tokens` are those written so far, without the start."""
        by_beam = log_chances.view(*self.owed.shape[:2], -1)
        if len(self.mark_ids):
            by_beam[:, :, self.digit_ids] += self.digit_bias
            is_owed = self.owed[:, :, self.tables.mark[self.mark_ids]] > 0
            by_beam[:, :, self.mark_ids] += torch.where(is_owed, _MARK_OWED, -torch.inf)
        if self.has_marks:
            by_beam[:, :, EOS] -= _MARK_LOST * self.owed[:, :, :_NO_MARK].sum(2)
        if tokens.shape[2] > 1:
            by_beam.scatter_add_(2, tokens[:, :, 1:].long(), torch.where(self._would_loop(tokens), -torch.inf, 0.0))

    def forbid(self, tokens: Tensor) -> Tensor:
        """For each sentence, whether it needs this search: it has marks, or another search's `tokens` break a rule."""
        rows = torch.arange(len(tokens), device=tokens.device)[:, None]
        is_broken = (self.tables.has_digit[tokens] & (self.digit_bias < 0)).any(2) | (self.debt() > 0)
        for step in range(tokens.shape[2]):
            if step > 1:
                is_next = (tokens[:, :, 1:step] == tokens[:, :, step, None]) & (tokens[:, :, step, None] != PAD)
                is_broken |= (self._would_loop(tokens[:, :, :step]) & is_next).any(2)
            self.follow(rows, torch.arange(tokens.shape[1], device=tokens.device), tokens[:, :, : step + 1])
        return is_broken.any(1)

    def _would_loop(self, tokens: Tensor) -> Tensor:
        """For each token after the first, whether writing it again now would repeat too much."""
        matched = self.matched[:, :, :-1]
        repeated = matched + self.tables.characters[tokens[:, :, 1:]]
        is_loop = (repeated > _LONGEST_REPEAT) | (repeated >= 2 * self.since[:, :, :-1])
        return is_loop & (matched > 0) & ~self.may_repeat

    def follow(self, rows: Tensor, parents: Tensor, tokens: Tensor) -> None:
        """`tokens` are the new hypotheses, each of which adds one token to its parent's."""
        last = tokens[:, :, -1:].long()
        size = self.tables.characters[last]
        if self.has_marks:
            self.owed = self.owed[rows, parents].scatter_add_(2, self.tables.mark[last], -torch.ones_like(last))
        before = torch.nn.functional.pad(self.matched[rows, parents], (1, 0))
        self.matched = torch.where(tokens == last, before + size, 0)
        self.since = torch.nn.functional.pad(self.since[rows, parents] + size, (0, 1))

    def keep(self, rows: Tensor) -> None:
        self.owed, self.matched, self.since = self.owed[rows], self.matched[rows], self.since[rows]
        self.digit_bias, self.may_repeat = self.digit_bias[rows], self.may_repeat[rows]


def _repeats_itself(source: Tensor, is_source: Tensor) -> Tensor:
    """For each sentence, whether some run of tokens comes twice."""
    if source.shape[1] <= _SOURCE_REPEAT_TOKENS:
        return is_source.new_zeros(len(source))
    runs = source.unfold(1, _SOURCE_REPEAT_TOKENS, 1)
    codes = (runs * (source.max() + 1) ** torch.arange(_SOURCE_REPEAT_TOKENS, device=source.device)).sum(2)
    # Runs that reach into the padding each get a code of their own.
    distinct = -1 - torch.arange(codes.shape[1], device=source.device)
    ordered = codes.where(is_source[:, _SOURCE_REPEAT_TOKENS - 1 :], distinct).sort(1).values
    return (ordered[:, 1:] == ordered[:, :-1]).any(1)
