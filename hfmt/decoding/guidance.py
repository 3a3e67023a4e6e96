"""What the user has decided ahead of the model: approved translations, and terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hfmt.data.direction import Direction
from hfmt.data.text import normalize
from hfmt.decoding.glossary import Glossary

if TYPE_CHECKING:
    from hfmt.data.readers.sources import Source

type Pairs = Source | Sequence[Source] | None


@dataclass(frozen=True)
class Guidance:
    """`memory` has approved translations by their normalised source."""

    memory: Mapping[str, str] = field(default_factory=dict)
    glossary: Glossary = field(default_factory=Glossary)

    def approved(self, text: str) -> str | None:
        return self.memory.get(_key(text)) if self.memory else None


def read_guidance(memory: Pairs, glossary: Pairs, direction: Direction, order: Direction) -> Guidance:
    """Of two translations of one source in a memory, the later wins. `order` is that of files that state none."""

    def pairs(source: Pairs) -> list[tuple[str, str]]:
        if source is None:
            return []
        # Imported here, since `datasets` would slow every translation's start.
        from hfmt.data.loading import load_parallel

        sides = ("source", "target") if order == direction else ("target", "source")
        # One at a time, since a list of two could pass for two aligned files.
        each = (load_parallel(one, *order)[:] for one in (source if isinstance(source, list | tuple) else [source]))
        return [pair for rows in each for pair in zip(*(rows[side] for side in sides), strict=True)]

    return Guidance({_key(source): target for source, target in pairs(memory)}, Glossary(pairs(glossary)))


def _key(text: str) -> str:
    return normalize(text, keep="")
