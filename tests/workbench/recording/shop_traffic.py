"""Messages of the small shop service, and the files in which other tools would save them."""

import json
from xml.sax.saxutils import escape

from bridge.settings import Settings
from tests.backends.soap.auth.shop import contract

OPEN = '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'


def envelope(body, header=""):
    return f"{OPEN}<s:Header>{header}</s:Header><s:Body>{body}</s:Body></s:Envelope>"


def message(name, header="", **fields):
    content = "".join(f"<{key}>{escape(value)}</{key}>" for key, value in fields.items())
    return envelope(f'<{name} xmlns="urn:shop">{content}</{name}>', header)


def fault(code, text):
    return envelope(f"<s:Fault><faultcode>{code}</faultcode><faultstring>{escape(text)}</faultstring></s:Fault>")


def shop_settings(folder, wsdl=None, backend=None, **sections):
    (folder / "shop.wsdl").write_text(wsdl or contract(), "utf-8")
    return Settings.model_validate({"backend": {"wsdl": str(folder / "shop.wsdl"), **(backend or {})}, **sections})


def entry(request, reply, status=200, headers=None, **content):
    return {
        "request": {
            "method": "POST",
            "url": "https://shop.example/soap",
            "headers": [{"name": name, "value": value} for name, value in (headers or {}).items()],
            "postData": {"mimeType": "text/xml", "text": request},
        },
        "response": {"status": status, "headers": [], "content": {"mimeType": "text/xml", "text": reply, **content}},
    }


def har(*entries, **options):
    return json.dumps({"log": {"version": "1.2", "pages": [{"title": "entries"}], "entries": entries}}, **options)
