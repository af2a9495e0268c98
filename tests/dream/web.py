"""A stand-in for the web on loopback: SearXNG's JSON API, and a few model-written pages."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from sadhana.store.terms import terms

QUESTION = "Why does SQLite fail with 'database is locked', and how do we stop it?"
CLAIM = "Setting the timeout argument of sqlite3.connect to 30 makes a connection wait for the lock."
QUOTE = "Set the timeout argument of sqlite3.connect to 30 seconds"
ARTICLES = {
    "/locked": (
        "When SQLite says that the database is locked",
        "SQLite is a small library that keeps a whole database in one file. It is used in phones, browsers and a great "
        "many scripts, and it needs no server and no administrator.",
        "SQLite allows only one writer at a time. A second writer fails with the error database is locked when the "
        "first holds its lock for longer than the second is willing to wait.",
        "Set the timeout argument of sqlite3.connect to 30 seconds, so that a connection waits for the lock instead of "
        "failing at once. This one change stops most such errors.",
        "The author has written about storage for some years, and lives by the sea with two cats. Corrections are "
        "welcome, and are listed at the foot of each article.",
    ),
    "/wal": (
        "Write-ahead logging in SQLite",
        "In write-ahead logging mode, readers do not block the writer and the writer does not block readers. Turn it "
        "on with PRAGMA journal_mode=WAL, which the database file remembers.",
        "Write-ahead logging needs shared memory between the processes, so it does not work on a network file system. "
        "A checkpoint copies the log back into the database from time to time.",
    ),
    "/137": (
        "Exit code 137 in containers and batch jobs",
        "A shell reports 128 plus the signal's number when a signal ends a process. There are many signals, and the "
        "manual page of kill lists them all with their numbers.",
        "Exit code 137 means that the process was killed by SIGKILL. The usual sender is the kernel's out-of-memory "
        "killer, after the job went over its memory limit.",
        "To confirm it, look for oom-kill in the output of dmesg. Then raise the job's memory limit, or make it read "
        "its input in smaller pieces.",
    ),
    "/cron": (
        "Scripts that work in a terminal and fail under cron",
        "Cron was written in the seventies and has changed little. Each user has a table of commands with five fields "
        "that say at which minutes and hours they run.",
        "Cron starts a script with a minimal PATH and does not read the login profile, so programs that a terminal "
        "finds are not found. Set PATH at the top of the crontab, or call programs by their full paths.",
    ),
}


def html(title, *paragraphs):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    menu = "<nav><a href='/'>Home</a> <a href='/shop'>Subscribe to our newsletter</a></nav>"
    return (
        f"<html><head><title>{title}</title></head><body>{menu}<article><h1>{title}</h1>{body}</article></body></html>"
    )


class Web:
    """`pages` maps a path to HTML, or to a function of the handler. `results`, if set, are the URLs of every search."""

    def __init__(self, tls=None):
        self.pages = {path: html(*article) for path, article in ARTICLES.items()}
        self.results = None
        self.queries, self.fetched, self.hosts = [], [], []
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.web = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def search(self, query):
        self.queries.append(query)
        shared = {path: len({*terms(query)} & {*terms(" ".join(article))}) for path, article in ARTICLES.items()}
        urls = [self.url + path for path in sorted(shared, key=shared.get, reverse=True) if shared[path]]
        urls = urls if self.results is None else self.results
        return {"query": query, "results": [{"url": url, "title": "A page", "content": "..."} for url in urls]}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        web, url = self.server.web, urlsplit(self.path)
        page = web.pages.get(url.path)
        if url.path == "/search" and not page:
            asked = parse_qs(url.query)
            status = 200 if asked.get("format") == ["json"] else 403
            self.answer(json.dumps(web.search(asked["q"][0])), "application/json", status)
            return
        web.fetched.append(self.path)
        web.hosts.append(self.headers["Host"])
        with suppress(ConnectionError):
            if callable(page):
                page(self)
            else:
                self.answer(page or "", status=200 if page else 404)

    def answer(self, body, kind="text/html; charset=utf-8", status=200, **headers):
        data = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)
