"""The rules alone: nothing here opens a connection."""

from ipaddress import IPv4Address, IPv4Network, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from suffice.net.addresses import Host, is_allowed, is_loopback, is_public, parse_hosts

PRIVATE = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16"
PRIVATE += " 198.18.0.0/15 224.0.0.0/4 240.0.0.0/4 168.63.129.16/32"


@given(st.sampled_from(PRIVATE.split()).flatmap(lambda network: st.ip_addresses(network=IPv4Network(network))))
def test_a_private_address_is_private_in_every_form(address):
    number = int(address)
    forms = [0xFFFF << 32 | number, 0x64FF9B << 96 | number, number, 0x2002 << 112 | number << 80]
    assert not any(is_public(str(each)) for each in [IPv4Address(number), *map(IPv6Address, forms)])


@pytest.mark.parametrize("address", ["::", "::1", "fe80::1%eth0", "fec0::1", "fd00:ec2::254", "ff0e::1", "2001::1"])
def test_ipv6_has_private_addresses_of_its_own(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_a_public_address_needs_no_listing(address):
    assert is_allowed("images.test", 443, address, [])


@pytest.mark.parametrize(
    ("listed", "name", "port", "address", "allowed"),
    [
        ("MinIO", "minio", 9000, "10.0.0.2", True),
        ("minio", "minio.", 80, None, True),
        ("minio", "minio.other.test", 80, "10.0.0.2", False),
        ("other, minio:9000", "minio", 9000, "10.0.0.2", True),
        ("minio:9000", "minio", 22, "10.0.0.2", False),
        ("http://minio:9000/", "minio", 9000, "10.0.0.2", True),
        ("*.corp.test", "a.b.corp.test", 80, "10.0.0.2", True),
        ("*.corp.test", "notcorp.test", 80, "10.0.0.2", False),
        ("10.0.0.0/8", "any.test", 80, "10.0.0.2", True),
        ("10.0.0.0/8", "any.test", 80, "192.168.0.2", False),
        ("10.0.0.0/8", "any.test", 80, "fd00::2", False),
        ("10.0.0.0/8", "10.0.0.2.test", 80, None, False),
        ("[fd00::2]:81 10.0.0.3:81", "any.test", 81, "fd00::2", True),
        ("bücher.test", "xn--bcher-kva.test", 80, "10.0.0.2", True),
        ("", "any.test", 80, None, False),
    ],
)
def test_a_listed_host_covers_what_it_names_and_no_more(listed, name, port, address, allowed):
    assert is_allowed(name, port, address, parse_hosts(listed)) == allowed


@pytest.mark.parametrize("text", ["minio/bucket", "minio:port", "10.0.0.0/99", "user:word@minio", "a;b", "http://"])
def test_what_is_no_host_is_refused(text):
    with pytest.raises(ValueError, match="write hosts such as"):
        parse_hosts(text)


def test_the_host_of_a_url_is_that_host_and_port_alone():
    host = Host.of("https://store.test/a?b")
    assert host.covers("store.test", 443, None) and not host.covers("store.test", 80, None)
    assert not Host.of("http://*/").covers("store.test", 80, None)


def test_only_loopback_is_loopback():
    assert all(map(is_loopback, ["127.0.0.1", "127.1.2.3", "::1", "[::1]", "LocalHost"]))
    assert not any(map(is_loopback, ["0.0.0.0", "::", "", "*", "10.0.0.2", "localhost.test", "127.0.0.1 0.0.0.0"]))
