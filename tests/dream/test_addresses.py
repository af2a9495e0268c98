"""The function that decides. Nothing here connects or resolves."""

from ipaddress import ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sadhana.core.errors import UsageError
from sadhana.dream.addresses import endpoint, refusal

PUBLIC = "93.184.215.14"


@pytest.mark.parametrize(
    ("kind", "addresses"),
    [
        ("loopback", "127.0.0.1 127.8.9.10 ::1 ::ffff:127.0.0.1 2002:7f00:1:: 64:ff9b::7f00:1"),
        ("link-local", "169.254.10.20 fe80::1 fe80::1%eth0 ::ffff:169.254.10.20"),
        ("private", "10.0.0.5 172.16.0.1 192.168.1.1 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255 198.18.0.1"),
        ("private", ":: fc00::1 fd12::1 fec0::1 ff0e::1 ::10.0.0.5 ::ffff:10.0.0.5 64:ff9b::a00:5 2001::1"),
    ],
)
def test_an_address_that_is_not_public_is_refused(kind, addresses):
    for address in addresses.split():
        assert f"has a {kind} address" in refusal("site.test", 80, [address], []), address


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800:21f::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"])
def test_a_public_address_is_let_through(address):
    assert refusal("site.test", 443, [address], []) == ""


def test_one_private_address_among_public_ones_is_enough():
    assert refusal("site.test", 80, [PUBLIC, "10.0.0.5"], [])


@given(
    st.sampled_from(["10.0.0.0/8", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]).flatmap(
        lambda network: st.ip_addresses(network=ip_network(network))
    ),
    st.sampled_from(["{}", "::ffff:{}", "64:ff9b::{}", "::{}"]),
)
def test_no_spelling_of_a_private_address_gets_through(address, spelling):
    assert refusal("site.test", 80, [spelling.format(address)], ["other.test"])


@pytest.mark.parametrize(
    ("entry", "host", "port", "allowed"),
    [
        ("wiki.test", "wiki.test", 8080, True),
        (" Wiki.Test. ", "WIKI.test", 80, True),
        ("wiki.test:8080", "wiki.test", 8080, True),
        ("wiki.test:8080", "wiki.test", 22, False),
        ("https://wiki.test/start", "wiki.test", 443, True),
        ("https://wiki.test/start", "wiki.test", 80, False),
        ("wiki.test", "wiki.test.evil.test", 80, False),
        ("wiki.test", "evilwiki.test", 80, False),
        ("fd12::1", "fd12::1", 80, True),
        ("[fd12::1]:81", "fd12::1", 81, True),
    ],
)
def test_a_host_that_the_user_named_is_let_through(entry, host, port, allowed):
    assert (refusal(host, port, ["10.0.0.5"], [entry]) == "") is allowed


@pytest.mark.parametrize("entry", ["", "wiki.test:http", "*.test", "two words", "[fd12"])
def test_an_entry_that_is_no_host_is_an_error(entry):
    with pytest.raises(UsageError, match="allow_hosts"):
        endpoint(entry)
