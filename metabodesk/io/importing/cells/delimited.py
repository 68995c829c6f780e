"""Delimited text to tab-separated UTF-8 lines, one for each row that a spreadsheet would show."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from itertools import chain, islice

import numpy as np

from metabodesk.core.errors import MetaboDeskError
from metabodesk.core.progress import Progress
from metabodesk.io.importing.cells.decoding import not_text

_BREAKS = str.maketrans("\t\r\n", "   ")
_QUOTED = re.compile(rb'"[^"]*"')
_BLOCK_BYTES = 100_000
_LONGEST_CELL = 1 << 26


def tab_line(cells: Iterable[str]) -> bytes:
    cells = list(cells)
    line = "\t".join(cells)
    if line.count("\t") >= len(cells) or "\n" in line or "\r" in line:
        line = "\t".join(cell.replace("\r\n", " ").translate(_BREAKS) for cell in cells)
    return line.encode()


def text_lines(name: str, chunks: list[bytes], progress: Progress) -> list[bytes]:
    """Empties `chunks` as it goes, so that a large file is never held twice."""
    lines, ended_in_return, total = [b""], False, len(chunks)
    while chunks:
        progress(1 - len(chunks) / total)
        text = chunks.pop(0)
        if b"\0" in text:
            raise not_text(name)
        if ended_in_return:  # a chunk may end between the two halves of a line end
            text = text.removeprefix(b"\n")
        ended_in_return = text.endswith(b"\r")
        first, *others = _split_lines(text)
        lines[-1] += first
        lines += others
    lines[-1] = lines[-1].rstrip(b"\x1a")
    lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
    return lines


def _split_lines(text: bytes) -> list[bytes]:
    """At any line end. `find` is several times faster on long lines than `split` is."""
    if text.count(b"\n", 0, 20_000) > 20:
        return (text + b"\n").splitlines() + [b""] * text.endswith(b"\r")
    lines, start, has_returns = [], 0, b"\r" in text
    while (end := text.find(b"\n", start)) >= 0:
        lines.append(text[start : end - (has_returns and text.endswith(b"\r", start, end))])
        start = end + 1
    lines.append(text[start:])
    if not has_returns:
        return lines
    return [part for line in lines for part in (line.split(b"\r") if b"\r" in line else [line])]


def find_separator(lines: list[bytes]) -> str:
    """The one that occurs equally often in the most lines. The extension is often wrong."""
    if declared := re.fullmatch(rb'"?sep=(\t|[;,|])"?[\t;,]*', lines[0], re.IGNORECASE):
        lines[0] = b""
        return declared[1].decode()
    head = [_QUOTED.sub(b"", line) for line in islice(filter(bytes.strip, lines), 20)]

    scores, usual = {}, {}
    for mark in "\t;,| ":
        counts = Counter(line.count(ord(mark)) for line in head if ord(mark) in line)
        usual[mark], times = (counts.most_common(1) or [(0, 0)])[0]
        scores[mark] = counts.total() + times
    spaces, best = scores.pop(" "), max(scores.values())
    if best < len(head) < spaces >= 2 * len(head) - 1:
        return " "  # R's write.table
    # A comma in a title can skew the scores, so among close ones the number of cells decides.
    close = [mark for mark, score in scores.items() if score >= max(best - 2, 0.8 * best)]
    return max(close, key=lambda mark: (mark == "\t", usual[mark]))


def separate(name: str, lines: list[bytes], separator: str, progress: Progress) -> list[bytes]:
    """Undoes the quoting and puts tabs between the cells. Empties `lines` as it goes."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    mark, total = separator.encode(), len(lines)
    to_tabs = bytes.maketrans(b"\t" + mark, b" \t")
    lines.reverse()

    def following(taken: list[bytes]) -> Iterator[bytes]:
        while lines:
            taken.append(lines.pop())
            yield taken[-1]

    def tabbed(block: list[bytes], text: bytes) -> list[bytes]:
        """`text` is the lines of `block` as one."""
        if mark == b"\t":
            return block
        if b"\t" in text:
            return [line.translate(to_tabs) for line in block]
        codes = np.frombuffer(text, np.uint8)  # several times faster
        is_mark = (codes == mark[0]).view(np.uint8)
        take = BytesIO((codes - is_mark * np.uint8(mark[0] - ord("\t"))).data).read
        return list(map(take, map(len, block)))

    def unquoted(texts: Iterable[bytes], strict: bool) -> bytes:
        decoded = (text.decode(errors="replace") + "\n" for text in texts)
        reader = csv.reader(decoded, delimiter=separator, skipinitialspace=True, strict=strict)
        return tab_line(next(reader))

    def row_of(line: bytes, plain: bytes) -> bytes:
        """`plain` is the line with a tab for every separator, quoted or not."""
        if (last_quote := line.rfind(b'"')) < 0:
            return plain
        taken: list[bytes] = []
        try:
            if line.count(b'"', 0, last_quote + 1) % 2:  # a cell may go on in the next line
                return unquoted(chain([line], following(taken)), strict=True)
            # Mostly only the names are quoted, and the numbers need no such care.
            end = line.find(mark, last_quote) % (len(line) + 1)
            return unquoted([line[:end]], strict=False) + plain[end:]
        except csv.Error:
            if mark == b"\t":  # tab-separated formats mostly have no quoting, and free text
                lines.extend(reversed(taken))
                return line
            raise MetaboDeskError(
                f'{name}, row {len(rows) + 1}: a quotation mark (") is opened and not closed. '
                "Close it or remove it."
            ) from None

    rows: list[bytes] = []
    size = lines_at_once(lines)
    while lines:
        progress(len(rows) / total)
        block = lines[: -size - 1 : -1]
        text, rest = b"".join(block), len(lines) - len(block)
        plain = tabbed(block, text)
        if b'"' not in text:
            rows += plain
            del lines[rest:]
        while (left := len(lines) - rest) > 0:
            rows.append(row_of(lines.pop(), plain[-left]))
    return rows


def lines_at_once(lines: Sequence[bytes]) -> int:
    """As many as fit the processor's cache together."""
    some = lines[:: len(lines) // 1000 + 1]
    return _BLOCK_BYTES // (sum(map(len, some)) // max(len(some), 1) + 50) + 1
