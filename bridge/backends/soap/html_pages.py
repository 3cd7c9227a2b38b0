"""Recognise an HTML page that came in place of XML, such as a gateway's error or a login form."""

import html
import re

_TITLE = re.compile(r"<(title|h1)\b[^<>]{0,200}>(.{0,500}?)</\1", re.IGNORECASE | re.DOTALL)
_HTML = re.compile(r"<(?:!doctype\s+html|html|head|title|body|form|h1)[\s>]", re.IGNORECASE)


def is_html(text: str) -> bool:
    return _HTML.search(text[:4000]) is not None


def html_title(text: str) -> str | None:
    found = _TITLE.search(text[:100_000])
    if found is None:
        return None
    return " ".join(html.unescape(re.sub(r"<[^<>]*>", "", found[2])).split())[:200] or None
