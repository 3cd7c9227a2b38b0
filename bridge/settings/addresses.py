"""Facts about host names and URLs that need no network."""

import ipaddress
import re


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def without_login(text: str) -> str:
    """The text with the user name and password removed from each URL."""
    return re.sub(r"(?<=://)[^/\n]*@", "", text)
