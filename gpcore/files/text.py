"""From a file's bytes to text with plain line ends."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

MOST_BYTES = 500_000_000
# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# Zip (and so Excel), old Excel, bzip2, xz, gzip and tar.
PACKED = re.compile(rb"PK\x03\x04|\xd0\xcf\x11|BZh\d1AY|\xfd7zXZ|\x1f\x8b|.{257}ustar *\0", re.S)


def read_text(path: Path, encoding: str | None, notes: list[str]) -> str:
    data = _unpacked(path)
    if PACKED.match(data):
        raise ValueError("this is a workbook or an archive; save the sheet as CSV, or unpack it")
    text = _decoded(data, encoding or _evident_encoding(data), notes)
    # Joining files leaves byte-order marks in the middle, and DOS ends a file with Ctrl-Z.
    text = text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if "\0" in text:
        raise ValueError(
            f"line {line_at(text, text.index(chr(0)))} has a NUL character; remove it, or pass "
            "encoding= if the file is text in another encoding"
        )
    if not text or text.isspace():
        raise ValueError("the file is empty")
    return text


def line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _unpacked(path: Path) -> bytearray:
    data = bytearray()
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        size = path.stat().st_size
        try:
            # In pieces, since a small archive can unpack to any size.
            while size <= MOST_BYTES and (piece := stream.read(1 << 22)):
                data += piece
                size = max(size, len(data))
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"the gzip data are cut short or damaged ({error})") from None
    if size > MOST_BYTES:
        raise ValueError(
            f"the text is over the limit of {MOST_BYTES:,} bytes; use a part of it, or pass a "
            "sparse matrix to Graph"
        )
    return data


def _evident_encoding(data: bytearray) -> str | None:
    for mark, encoding in MARKS.items():
        if data.startswith(mark):
            return encoding
    # In UTF-16 every other byte of a Latin letter, a digit or a separator is zero.
    start = data[:2000]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    declared = re.match(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""", start)
    # Text that was saved again often keeps a declaration that cannot be true.
    return declared[1].decode() if declared and b"utf" not in declared[1].lower() else None


def _decoded(data: bytearray, encoding: str | None, notes: list[str]) -> str:
    try:
        return data.decode(encoding or "utf-8")
    except LookupError:
        raise ValueError(f"{encoding!r} is unknown; pass encoding= such as 'cp1252'") from None
    except UnicodeDecodeError as error:
        before = data[: error.start].decode(encoding or "utf-8", "replace")
    line = line_at(before, len(before))
    # Accents that did decode would be garbled by a second guess.
    if encoding or not before.isascii():
        raise ValueError(f"line {line} is not {encoding or 'utf-8'} text; pass encoding=")
    notes.append(f"read the text as cp1252 since line {line} is not UTF-8 (see encoding=)")
    return _decoded(data, "cp1252", notes)
