"""Decompresses the body of a reply piece by piece, and stops as soon as it passes its limit."""

import itertools
import zlib
from collections.abc import Generator, Iterator, Sequence

from bridge.backends.soap.wire.failures import Malformed, Oversized

_STEP = 256 * 1024
_MAX_LAYERS = 3
_GZIP_MAGIC = b"\x1f\x8b"
_PADDING = b"\0\r\n\t "
_SUPPORTED = frozenset({"gzip", "x-gzip", "deflate"})
# Any other word is ignored: old servers write "UTF-8", "binary" or "none" in Content-Encoding.
_UNSUPPORTED = frozenset({"br", "zstd", "compress", "x-compress"})


def decoded(
    pieces: Iterator[bytes], codings: Sequence[str], declared_length: int | None, limit: int, status: int
) -> Iterator[bytes]:
    layers = sum(coding in _SUPPORTED for coding in codings)
    if layers > _MAX_LAYERS or not _UNSUPPORTED.isdisjoint(codings):
        raise Malformed("it is compressed in a way that was not asked for", status)
    # Data that does not compress grows a little, and the limit is on what comes out.
    packed_limit = limit + limit // 8 + 1024 if layers else limit
    if (declared_length or 0) > packed_limit:
        raise Oversized(limit, status)

    def at_most(allowed: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            allowed -= len(piece)
            if allowed < 0:
                raise Oversized(limit, status)
            yield piece

    for _ in range(layers):
        pieces = _inflated(at_most(packed_limit, pieces), status)
    return at_most(limit, pieces)


def _inflated(pieces: Iterator[bytes], status: int) -> Iterator[bytes]:
    try:
        start = _two_bytes(b"", pieces)
        while start:
            rest = yield from _one_stream(start, pieces)
            start = _two_bytes(_past_padding(rest, pieces), pieces)
            if not _GZIP_MAGIC.startswith(start[:2]):
                raise Malformed("other bytes follow its compressed data", status)
    except zlib.error:
        raise Malformed("its compressed data is corrupt", status) from None


def _one_stream(start: bytes, pieces: Iterator[bytes]) -> Generator[bytes, None, bytes]:
    """Yields the content of one gzip member or deflate stream, and returns what was read beyond it."""
    inflater = zlib.decompressobj(_window_bits(start))
    for piece in itertools.chain([start], pieces):
        output = inflater.decompress(piece, _STEP)
        while output:
            yield output
            output = b"" if inflater.eof else inflater.decompress(inflater.unconsumed_tail, _STEP)
        if inflater.eof:
            return inflater.unused_data
    raise EOFError


def _window_bits(start: bytes) -> int:
    """The format is told from the data, because "deflate" is zlib to some servers and raw deflate to others."""
    if start.startswith(_GZIP_MAGIC):
        return 16 + zlib.MAX_WBITS
    is_zlib = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
    return zlib.MAX_WBITS if is_zlib else -zlib.MAX_WBITS


def _two_bytes(start: bytes, pieces: Iterator[bytes]) -> bytes:
    while len(start) < 2 and (piece := next(pieces, b"")):
        start += piece
    if len(start) == 1:
        raise EOFError
    return start


def _past_padding(rest: bytes, pieces: Iterator[bytes]) -> bytes:
    for piece in itertools.chain([rest], pieces):
        if content := piece.lstrip(_PADDING):
            return content
    return b""
