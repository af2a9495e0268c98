"""Fetching and searching, against servers that the tests start."""

import socket
import ssl
import subprocess

import pytest

from sadhana.core.errors import UsageError
from sadhana.core.settings import DreamSettings
from sadhana.dream import fetch
from sadhana.dream.fetch import WebError, read_page
from sadhana.dream.search import search
from tests.dream.web import QUOTE, Web, html


def redirect(target):
    return lambda handler: handler.answer("", status=302, Location=target)


def test_a_page_gives_its_main_text_without_its_menu(web):
    web.pages["/old"] = redirect("/locked")
    url, text = read_page(f"{web.url}/old", [web.url])
    assert url == f"{web.url}/locked"
    assert QUOTE in text
    assert "newsletter" not in text


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [
        ("text/html; charset=utf-8", "utf-8"),
        ("text/plain; charset=windows-1252", "cp1252"),
        ("text/plain; charset=nonsense", "utf-8"),
    ],
)
def test_a_page_is_read_in_the_charset_that_it_names_even_if_it_is_cut(web, kind, encoding):
    text = "Le délai coûte 5 € à peu près, and the rest of this sentence is here to make it long."
    web.pages["/page"] = lambda handler: handler.answer(html("A title", text).encode(encoding) + b"\xc3", kind)
    assert text in read_page(f"{web.url}/page", [web.url])[1]


def test_a_redirect_to_a_name_with_an_accent_is_followed(web):
    web.pages |= {"/old": redirect("/café".encode().decode("latin-1")), "/caf%C3%A9": web.pages["/locked"]}
    assert QUOTE in read_page(f"{web.url}/old", [web.url])[1]


def test_a_refused_host_gets_no_request_not_even_after_a_redirect(web):
    with Web() as other:
        web.pages["/away"] = redirect(f"{other.url}/locked")
        for url in (f"{other.url}/locked", f"{web.url}/away"):
            with pytest.raises(WebError, match="loopback address"):
                read_page(url, [web.url])
        assert other.fetched == []


@pytest.fixture
def asked(monkeypatch):
    """The names that were resolved. Each leads to the address of the tests' servers."""
    asked, resolve = [], socket.getaddrinfo

    def resolver(host, *args, **kwargs):
        asked.append(host)
        return resolve("127.0.0.1", *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    return asked


def test_the_name_is_resolved_once_and_the_judged_address_is_used(web, asked):
    read_page(f"http://wiki.test:{web.port}/locked", ["wiki.test"])
    assert asked.count("wiki.test") == 1
    assert web.hosts == [f"wiki.test:{web.port}"]


def test_https_checks_the_certificate_against_the_name(tmp_path, monkeypatch, asked):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=wiki.test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), "subjectAltName=DNS:wiki.test", *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with Web(tls) as web:
        assert QUOTE in read_page(f"https://wiki.test:{web.port}/locked", ["wiki.test"])[1]
        with pytest.raises(WebError, match="certificate"):
            read_page(f"{web.url}/locked", [web.url])


@pytest.mark.parametrize(
    ("page", "why"),
    [
        (None, "HTTP 404"),
        (redirect("/page"), "redirects more than 5 times"),
        (redirect("file:///no/such/file"), "only http and https"),
        (redirect("http://[broken"), "cannot be reached"),
        (lambda handler: handler.answer(b"%PDF", "application/pdf"), "application/pdf"),
        (lambda handler: handler.wfile.write(b"not http\r\n"), "cannot be reached"),
        ("<html></html>", "no text"),
    ],
)
def test_what_cannot_be_read_says_why(web, page, why):
    web.pages["/page"] = page
    with pytest.raises(WebError, match=why):
        read_page(f"{web.url}/page", [web.url])


def test_an_endless_page_is_cut_at_the_size_limit(web, monkeypatch):
    def endless(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n")
        while not web.closing.is_set():
            handler.wfile.write(b"word " * 1000)

    web.pages["/page"] = endless
    monkeypatch.setattr(fetch, "MAX_BYTES", 50_000)
    assert len(read_page(f"{web.url}/page", [web.url])[1]) == 49_999


@pytest.mark.parametrize("opening", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_server_that_drips_is_cut_at_the_time_limit(web, opening):
    def drip(handler):
        handler.wfile.write(opening)
        while not web.closing.wait(0.02):
            handler.wfile.write(b"x")

    web.pages["/page"] = drip
    with pytest.raises(WebError, match=r"took more than 0\.3 s"):
        read_page(f"{web.url}/page", [web.url], seconds=0.3)


def test_accents_survive_in_a_url_and_in_an_old_encoding(web):
    text = "Le café est très chaud, et la crème brûlée est déjà prête à être servie à côté de la fenêtre. " * 4
    page = html("Café", text).replace("<head>", "<head><meta charset='iso-8859-1'>").encode("latin-1")
    web.pages["/caf%C3%A9%20noir"] = lambda handler: handler.answer(page, "text/html")
    assert "crème brûlée" in read_page(f"{web.url}/café noir", [web.url])[1]


@pytest.mark.parametrize("spelling", ["{}", "{}/", "{}/search"])
def test_searxng_gets_the_query_as_text(web, spelling):
    results = search("sqlite locked & format=html #1", DreamSettings(searxng_url=spelling.format(web.url)))
    assert web.queries == ["sqlite locked & format=html #1"]
    assert results[0].url == f"{web.url}/locked"


@pytest.mark.parametrize(
    ("status", "body", "why"),
    [
        (403, "", "search.formats"),
        (200, "<html>", "something other than search results"),
        (200, '{"results": [3]}', "something other than search results"),
        (200, '{"results": [], "unresponsive_engines": [["bing", "timeout"]]}', "no network"),
    ],
)
def test_a_search_that_fails_says_why(web, status, body, why):
    web.pages["/search"] = lambda handler: handler.answer(body, status=status)
    with pytest.raises(WebError, match=why):
        search("anything", DreamSettings(searxng_url=web.url))


def test_a_search_address_that_is_none_is_an_error():
    with pytest.raises(UsageError, match="SADHANA_SEARXNG_URL"):
        search("anything", DreamSettings(searxng_url="http://host:port"))


@pytest.fixture
def engine(monkeypatch):
    """The installed ddgs, with its search engines replaced by one that reaches nothing."""
    from ddgs.ddgs import DDGS

    class Engine:
        name = provider = "stand-in"

    monkeypatch.setattr(DDGS, "_get_engines", lambda *_: [Engine()])
    return Engine


def test_ddgs_serves_when_no_server_is_set(engine):
    from ddgs.results import TextResult

    engine.search = lambda _, query, **rest: [TextResult(title=query, href="https://site.test/a", body="Some text")]
    (result,) = search("locks", DreamSettings())
    assert vars(result) == {"url": "https://site.test/a", "title": "locks", "snippet": "Some text"}
    engine.search = lambda *_, **rest: []
    assert search("locks", DreamSettings()) == []


def test_ddgs_without_a_network_says_so(engine):
    def unreachable(*_, **rest):
        raise ConnectionError("dns error")

    engine.search = unreachable
    with pytest.raises(WebError, match=r"no network.*dns error"):
        search("locks", DreamSettings())
