"""Finds the tags and the PSI-MS terms in a piece of mzML, all at once.

A spectrum has some fifty tags. To visit each in Python would take longer than to decode its arrays.
"""

import numpy as np

from metabodesk.core.numerics.arrays import Ints, Mask

_WORD = 8  # bytes that are compared in one step
_UNIT_LETTER = len('Accession="MS')  # how far before a unit's colon its capital A stands


class Outline:
    """Tags are known by their numbers, in the order of the text."""

    def __init__(self, text: bytes) -> None:
        self.text = text = text.ljust(_WORD)
        self._letters = np.frombuffer(text, np.uint8)
        self._words = np.ndarray(len(text) - _WORD + 1, "<u8", text, strides=(1,))
        # ":", ";" and "<" are neighbours in ASCII, and base64 has none of them.
        near = self._letters - ord(":")
        marks = np.less_equal(near, 2, out=near.view(bool)).nonzero()[0]
        is_tag = self._letters[marks] == ord("<")
        self._starts = np.append(marks[is_tag], len(text))
        names = self._word_at(self._starts[:-1] + 1)
        self._elements = (~_begin_with(names, b"cvParam")).nonzero()[0]
        self._names = names[self._elements]
        is_term = ~is_tag & (self._letters.take(marks - _UNIT_LETTER, mode="clip") != ord("A"))
        self._terms = self._word_at(marks[is_term])
        self._tag_of_term = is_tag.cumsum()[is_term] - 1

    def named(self, name: bytes) -> Ints:
        """The opening tags of this element; with a leading "/", its closing tags."""
        tags: Ints = self._elements[_begin_with(self._names, name[:_WORD])]
        if not len(tags):
            return tags
        for skipped in range(_WORD, len(name), _WORD):
            rest = self._word_at(self._starts[tags] + 1 + skipped)
            tags = tags[_begin_with(rest, name[skipped : skipped + _WORD])]
        after = self._letters.take(self._starts[tags] + 1 + len(name), mode="clip")
        whole: Ints = tags[after < ord("A")]
        return whole

    def with_term(self, term: bytes) -> Ints:
        """The tags whose accession has these digits."""
        tags: Ints = self._tag_of_term[_begin_with(self._terms, b":" + term)]
        return tags

    def between(self, firsts: Ints, ends: Ints) -> list[bytes]:
        """The text from each first tag up to its end tag."""
        spans = zip(self._starts[firsts].tolist(), self._starts[ends].tolist(), strict=True)
        return [self.text[start:end] for start, end in spans]

    def contents(self, tags: Ints) -> list[memoryview]:
        """What follows each tag, up to the next."""
        view, find = memoryview(self.text), self.text.find
        spans = zip(self._starts[tags].tolist(), self._starts[tags + 1].tolist(), strict=True)
        return [view[find(b">", start) + 1 : end] for start, end in spans]

    def _word_at(self, places: Ints) -> Ints:
        """The bytes from each place on as one number, with zeros past the end of the text."""
        within = np.minimum(places, len(self._words) - 1)
        words: Ints = self._words[within] >> (8 * (places - within)).astype(np.uint64)
        return words


def _begin_with(words: Ints, letters: bytes) -> Mask:
    found: Mask = words & (1 << 8 * len(letters)) - 1 == int.from_bytes(letters, "little")
    return found
