"""Replies in every framing and compression: whole, cut off, broken and too large."""

import gzip
import random
import time
import tracemalloc
import zlib
from contextlib import closing, nullcontext, suppress

import pytest

from bridge.backends.interface import BadReply, CutOff, Deadline, ReplyTooLarge
from bridge.backends.soap.wire.transport import HttpClient
from bridge.settings import MIB, LimitSettings
from tests.backends.soap.canned import XML, call, document, envelope, sequence
from tests.raw_server import RawServer, answering, closing_after, reply

TEXT = b"<total>1234.56</total>"
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
GZIP = {"Content-Encoding": "gzip"}
DEFLATE = {"Content-Encoding": "deflate"}
UNTIL_CLOSE = {"Content-Length": None}


def post(server, limit=128 * MIB, body=b"x"):
    with closing(HttpClient(LimitSettings(reply_bytes=limit))) as http:
        return http.post(server.url, body, {}, Deadline(20))


def post_to(script, **options):
    with RawServer(script) as server:
        return post(server, **options)


def chunks(*pieces):
    return b"".join(b"%04x\r\n%s\r\n" % (len(piece), piece) for piece in pieces if piece) + b"0\r\n\r\n"


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


SELF_DELIMITED = {
    "length": reply(TEXT),
    "length twice": OK + b"Content-Length: 22\r\nContent-Length: 22\r\n\r\n" + TEXT,
    "bare line feeds": b"HTTP/1.1 200\nContent-Length: 22\n\n" + TEXT,
    "interim replies": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\n" + reply(TEXT),
    "chunks": CHUNKED + chunks(TEXT[:5], TEXT[5:]),
    "chunk extension and trailer": CHUNKED + b"16;a=b\r\n" + TEXT + b"\r\n0\r\nSum: 1\r\n\r\n",
    "chunks over length": OK + b"Content-Length: 3\r\nTransfer-Encoding: Chunked \r\n\r\n" + chunks(TEXT),
    "gzip": reply(gzip.compress(TEXT), headers=GZIP),
    "gzip members": reply(gzip.compress(TEXT[:5]) + gzip.compress(TEXT[5:]), headers=GZIP),
    "gzip twice": reply(gzip.compress(gzip.compress(TEXT)), headers={"Content-Encoding": "gzip, gzip"}),
    "zlib": reply(zlib.compress(TEXT), headers=DEFLATE),
    "raw deflate": reply(raw_deflate(TEXT), headers=DEFLATE),
    "gzip padded with zeros": reply(gzip.compress(TEXT) + b"\0\0", headers={"Content-Encoding": "X-GZIP"}),
    "many headers": OK + b"A: b\r\n" * 500 + b"Content-Length: 22\r\n\r\n" + TEXT,
    "charset as coding": reply(TEXT, headers={"Content-Encoding": "UTF-8"}),
}


NOT_VALID_HTTP = {
    "leading blank lines": b"\r\n\r\n" + reply(TEXT),
    "space before colon": OK + b"Server : old\r\nContent-Length : 22\r\n\r\n" + TEXT,
    "stray line": OK + b"Warning in line 3\r\nX: a\rb\r\nContent-Length: 22\r\n\r\n" + TEXT,
    "gzip as transfer coding": OK + b"Transfer-Encoding: gzip, chunked\r\n\r\n" + chunks(gzip.compress(TEXT)),
    "gzip padded": reply(gzip.compress(TEXT) + b"\0\0\r\n", headers={"Content-Encoding": "X-GZIP"}),
}


@pytest.mark.parametrize("name", NOT_VALID_HTTP)
def test_reply_that_is_not_valid_http_is_a_bad_reply(name):
    with pytest.raises(BadReply, match="cannot be read"):
        post_to(answering(NOT_VALID_HTTP[name]))


@pytest.mark.parametrize("data", [b"220 ready", TEXT])
def test_reply_that_closes_before_any_blank_line_is_cut_off(data):
    with pytest.raises(CutOff):
        post_to(closing_after(data))


@pytest.mark.parametrize("name", SELF_DELIMITED)
def test_reply_is_read_without_waiting_for_a_close(name):
    response = post_to(answering(SELF_DELIMITED[name]))
    assert (response.status, response.body) == (200, TEXT)


@pytest.mark.parametrize(
    "data",
    [
        b"HTTP/1.0 200 OK\r\n\r\n" + TEXT,
        reply(gzip.compress(TEXT), headers=GZIP | UNTIL_CLOSE),
    ],
    ids=["HTTP/1.0", "gzip"],
)
def test_reply_may_end_with_the_connection(data):
    assert post_to(closing_after(data)).body == TEXT


@pytest.mark.parametrize(
    ("status", "headers"), [(202, GZIP), (204, UNTIL_CLOSE), (304, {"Content-Length": 9}), (500, {})]
)
def test_reply_without_a_body(status, headers):
    response = post_to(answering(reply(b"", status, headers)))
    assert (response.status, response.body) == (status, b"")


def test_headers_match_in_any_case_and_are_unfolded_and_joined():
    head = b"Content-TYPE: multipart/related;\r\n\tboundary=b \r\nVia: a\r\nvia: b\r\nContent-Length: 0\r\n\r\n"
    headers = post_to(answering(OK + head)).headers
    assert headers["CONTENT-type"] == "multipart/related; boundary=b"
    assert dict(headers) == {"content-type": "multipart/related; boundary=b", "via": "a, b", "content-length": "0"}


@pytest.mark.parametrize(
    "data",
    [
        b"HTTP/1.1 100 Continue\r\n\r\n" + reply(TEXT),
        CHUNKED + chunks(TEXT[:5], TEXT[5:]),
        reply(gzip.compress(TEXT), headers=GZIP),
    ],
    ids=["length", "chunks", "gzip"],
)
def test_reply_cut_at_any_byte_is_cut_off_and_not_asked_for_again(data):
    with RawServer(lambda peer: closing_after(data[: peer.number])(peer)) as server:
        for _ in data:
            with pytest.raises(CutOff):
                post(server)
        assert post(server).body == TEXT
    assert len(server.requests) == len(data) + 1


@pytest.mark.parametrize("compress", [zlib.compress, raw_deflate])
def test_unfinished_deflate_is_never_taken_for_a_shorter_value(desk, compress):
    """It is not asked for, and httpx2 does not notice where it ends. The XML parser does."""
    packed = compress(envelope("<t:Out><total>1234.56</total></t:Out>"))
    backend = desk.open(document(reply=sequence(total="decimal")))
    for size in range(1, len(packed) + 1):
        desk.endpoint.reply = (200, XML | DEFLATE, packed[:size])
        with suppress(BadReply, CutOff) if size < len(packed) else nullcontext():
            assert call(backend, "Do", {}).result == {"total": "1234.56"}


def test_unfinished_gzip_is_cut_off_even_in_whole_framing():
    packed = gzip.compress(TEXT)
    with RawServer(answering(*(reply(packed[:size], headers=GZIP) for size in range(1, len(packed))))) as server:
        for _ in packed[1:]:
            with pytest.raises(CutOff):
                post(server)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        reply(TEXT, 200, UNTIL_CLOSE),
        reply(TEXT, 500, UNTIL_CLOSE),
        reply(TEXT, 401)[:-1],
        reply(b"5\r\nab", 401, {"Transfer-Encoding": "chunked"}),
    ],
)
def test_reset_is_cut_off(data):
    def script(peer):
        closing_after(data)(peer)
        peer.reset()

    with pytest.raises(CutOff):
        post_to(script)


BROKEN = {
    "banner": (b"220 ready\r\n\r\n", "not HTTP"),
    "bare XML": (TEXT + b"\n\n", "not HTTP"),
    "status": (b"HTTP/1.1 fine\r\n\r\n", "status line"),
    "version": (b"HTTP/7 200 OK\r\n\r\n", "status line"),
    "endless header": (OK + b"A: " + b"b" * 400_000, "headers"),
    "two lengths": (OK + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", "Content-Length"),
    "negative length": (OK + b"Content-Length: -1\r\n\r\n", "Content-Length"),
    "chunk size": (CHUNKED + b"zz\r\n", "chunked"),
    "negative chunk size": (CHUNKED + b"-1\r\nab", "chunked"),
    "endless chunk size": (CHUNKED + b"1" * 200_000, "chunked"),
    "chunk longer than its size": (CHUNKED + b"1\r\nabc0\r\n\r\n", "chunked"),
    "not gzip": (reply(b"\xff" * 20, headers=GZIP), "corrupt"),
    "checksum": (reply(gzip.compress(TEXT)[:-8] + bytes(8), headers=GZIP), "corrupt"),
    "text after gzip": (reply(gzip.compress(TEXT) + TEXT, headers=GZIP), "other bytes"),
    "brotli": (reply(TEXT, headers={"Content-Encoding": "br"}), "not asked for"),
    "many layers": (reply(TEXT, headers={"Content-Encoding": "gzip," * 2000}), "not asked for"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_unreadable_reply_says_why(name):
    data, reason = BROKEN[name]
    with pytest.raises(BadReply, match=reason) as caught:
        post_to(answering(data))
    assert type(caught.value) is BadReply


@pytest.mark.parametrize(
    "frame",
    [
        reply,
        lambda body: reply(body, headers=UNTIL_CLOSE),
        lambda body: CHUNKED + chunks(body[:9], body[9:]),
        lambda body: reply(gzip.compress(body), headers=GZIP),
    ],
    ids=["length", "until close", "chunks", "gzip that grew"],
)
def test_limit_is_exact(frame):
    body = random.Random(1).randbytes(1000)
    assert post_to(closing_after(frame(body)), limit=1000).body == body
    with pytest.raises(ReplyTooLarge, match="999 bytes") as caught:
        post_to(closing_after(frame(body)), limit=999)
    assert caught.value.status == 200


@pytest.mark.parametrize("headers", [{}, GZIP])
def test_declared_length_is_refused_without_waiting_for_the_body(headers):
    with pytest.raises(ReplyTooLarge):
        post_to(answering(reply(headers=headers | {"Content-Length": 10**12})))


@pytest.fixture
def peak_memory():
    post_to(answering(reply()))  # the lazy imports are not what is measured
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def test_compression_bomb_is_not_inflated_past_the_limit(peak_memory):
    bomb = reply(gzip.compress(bytes(100 * MIB)), headers=GZIP)
    tracemalloc.start()
    with pytest.raises(ReplyTooLarge):
        post_to(answering(bomb), limit=10 * MIB)
    assert peak_memory() < 20 * MIB


def test_large_reply_costs_about_one_copy(peak_memory):
    data = reply(bytes(50 * MIB))
    tracemalloc.start()
    assert len(post_to(answering(data)).body) == 50 * MIB
    assert peak_memory() < 60 * MIB


def test_large_request_is_not_copied(peak_memory):
    body = bytes(50 * MIB)

    def script(peer):
        peer.read_request(body=False)
        peer.send(reply(b"%d" % sum(len(peer.read(MIB)) for _ in range(50))))

    tracemalloc.start()
    assert int(post_to(script, body=body).body) == len(body)
    assert peak_memory() < 5 * MIB


def read_in_fragments(data, rng):
    def script(peer):
        peer.read_request()
        rest = data
        while rest:
            size = rng.choice([1, 1, 2, 7, 300])
            peer.send(rest[:size])
            rest = rest[size:]
            time.sleep(0.0002)  # or the socket would run the pieces together

    return post_to(script).body


def test_body_does_not_depend_on_how_the_bytes_arrive():
    rng = random.Random(2)
    framings = [data for name, data in SELF_DELIMITED.items() if name != "raw deflate"]  # told by its first piece
    for data in framings * 10:
        assert read_in_fragments(data, rng) == TEXT
    for _ in range(40):
        body = rng.randbytes(rng.randrange(500)) + bytes(rng.choice([0, 262_144, 600_000]))
        packed = gzip.compress(body)
        cut = rng.randrange(len(packed))
        data = reply(chunks(packed[:cut], packed[cut:]), headers=GZIP | UNTIL_CLOSE | {"Transfer-Encoding": "chunked"})
        assert read_in_fragments(data, rng) == body


def test_damaged_reply_gives_a_call_error_or_a_response_and_nothing_else():
    rng = random.Random(3)
    damaged = [bytearray(rng.choice(list(SELF_DELIMITED.values()))) for _ in range(300)]
    for data in damaged:
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(3)] = rng.choice([b"", b"\n", b"\r", b"-", b":", b" ", b"9", b"\xff", b"\0"])
    outcomes = set()
    with RawServer(lambda peer: closing_after(damaged[peer.number])(peer)) as server:
        for _ in damaged:
            try:
                outcomes.add(type(post(server).body))
            except (BadReply, CutOff) as error:
                outcomes.add(type(error))
    assert outcomes == {bytes, BadReply, CutOff}
