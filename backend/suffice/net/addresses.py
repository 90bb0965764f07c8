"""Rules about network addresses, without I/O. Anyone who can import a task chooses the URL of its image."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import urlsplit

PORTS = {"http": 80, "https": 443}
UNICAST = IPv6Network("2000::/3")
CARRYING_IPV4 = IPv6Network("::ffff:0:0/96"), IPv6Network("64:ff9b::/96")
CLOUD_SERVICES = IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32")  # which `is_global` lets pass


@dataclass(frozen=True)
class Host:
    """A host or network that is trusted although it may be private."""

    place: str | IPv4Network | IPv6Network  # a name may hold a *
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Read a name, an address or a network. The first two may have a port, or be written as a URL."""
        with suppress(ValueError):
            return cls(ip_network(text, strict=False))
        with suppress(ValueError):
            parts = urlsplit(text if "://" in text else f"//{text}")
            if re.fullmatch(r"[\w.*:-]+", parts.hostname or "") and not (parts.path.strip("/") or parts.username):
                return cls(_place(parts.hostname or ""), parts.port)
        raise ValueError("write hosts such as images.internal, minio:9000, *.example.com or 10.0.0.0/8")

    @classmethod
    def of(cls, url: str) -> "Host":
        """Return exactly the host and port of that URL."""
        parts = urlsplit(url)
        return cls(_place((parts.hostname or "").replace("*", "")), parts.port or PORTS.get(parts.scheme))

    def covers(self, name: str, port: int, address: str | None) -> bool:
        """Tell whether this entry allows the name, which resolves to `address`, at that port."""
        if self.port not in (None, port):
            return False
        if isinstance(self.place, str):
            return fnmatchcase(name.lower().rstrip("."), self.place)
        return address is not None and ip_address(address) in self.place


def parse_hosts(text: str | None) -> list[Host]:
    """Read a list of hosts that commas or spaces separate."""
    return [Host.parse(entry) for entry in (text or "").replace(",", " ").split()]


def is_allowed(name: str, port: int, address: str | None, trusted: Sequence[Host]) -> bool:
    """Tell whether a host is public or trusted.

    `address` is one that the name resolves to, or None where only a proxy can resolve it.
    """
    return (address is not None and is_public(address)) or any(host.covers(name, port, address) for host in trusted)


def is_public(text: str) -> bool:
    """Tell whether an IP address is on the public internet. An IPv4 address inside an IPv6 one is judged as such."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if any(address in network for network in CARRYING_IPV4):
            return is_public(str(IPv4Address(address.packed[-4:])))
        return address in UNICAST and address.is_global and not address.sixtofour
    return address.is_global and not address.is_multicast and not any(address in network for network in CLOUD_SERVICES)


def has_login(url: str) -> bool:
    """Tell whether a URL has a user or a password before its host."""
    return bool(re.match(r"\s*(\w+://)?[^/]*@", url))


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _place(name: str) -> str | IPv4Network | IPv6Network:
    """Return an IP address as a network of one, and any other name in its ASCII form."""
    try:
        return ip_network(name)
    except ValueError:
        return name.rstrip(".").encode("idna").decode()
