"""Where a corpus came from. Its `origin` is only a label for people."""

from enum import StrEnum


class Kind(StrEnum):
    REAL = "real"
    RELATED = "related"
    MONOLINGUAL = "monolingual"
    RESPELT = "respelt"
    FRAGMENTS = "fragments"
    BACK_TRANSLATED = "back-translated"
    SELF_TRAINED = "self-trained"

    @property
    def is_translated_by_a_model(self) -> bool:
        return self in (Kind.BACK_TRANSLATED, Kind.SELF_TRAINED)

    @property
    def is_tagged(self) -> bool:
        """Whether its sources are unlike what users translate, so that `tag_synthetic` marks them."""
        return self in (Kind.BACK_TRANSLATED, Kind.FRAGMENTS)
