import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Webhook:
    """Receives alerts and heartbeats on loopback. It answers 500 to the first `failures` posts."""

    def __init__(self, failures=0):
        self.posts, self.gets, self.failures = [], 0, failures
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                hook.gets += 1
                self.reply(200)

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.failures -= 1
                if hook.failures < 0:
                    hook.posts.append(body)
                self.reply(200 if hook.failures < 0 else 500)

            def reply(self, status):
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *args):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._http.server_port}"
        self.url = f"json://{self.address}/alerts"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self._http.shutdown()
        self._http.server_close()
