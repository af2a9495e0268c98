"""Decide whether a dream may connect to an address. Nothing here touches the network."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from sadhana.core.errors import UsageError

PORTS = {"http": 80, "https": 443}
_NAT64 = ip_network("64:ff9b::/96")


def refusal(host: str, port: int, addresses: Iterable[str], allowed: Sequence[str]) -> str:
    """Why `host`, which resolved to `addresses`, may not be fetched; empty if it may. One bad address is enough.

    `allowed` holds what the user named: `host`, `host:port`, or a URL, which stands for its host and port.
    """
    if any(endpoint(entry) in ((_plain(host), port), (_plain(host), None)) for entry in allowed):
        return ""
    for address in addresses:
        if kind := _why_not_public(ip_address(address.partition("%")[0])):
            return f"{host} has a {kind} address, and is not in the setting dream.allow_hosts"
    return ""


def endpoint(entry: str) -> tuple[str, int | None]:
    """The host and port of an entry of `dream.allow_hosts`. No port means any."""
    text = entry.strip()
    if text.count(":") > 1 and not {"[", "/"} & {*text}:
        text = f"[{text}]"
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        if parts.hostname and not {" ", "*"} & {*parts.hostname}:
            return _plain(parts.hostname), parts.port or PORTS.get(parts.scheme)
    except ValueError:
        pass
    raise UsageError(f"dream.allow_hosts holds '{entry}', which is not a host. Write wiki.lab or wiki.lab:8080.")


def _plain(host: str) -> str:
    return host.lower().rstrip(".")


def _why_not_public(address: IPv4Address | IPv6Address) -> str:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return _why_not_public(inner)
        if address.is_site_local:
            return "private"
    if address.is_loopback:
        return "loopback"
    if address.is_link_local:
        return "link-local"
    return "private" if not address.is_global or address.is_multicast or address.is_reserved else ""
