"""A stand-in on loopback for the APIs of GitHub and GitLab, as far as `gh` and `glab` read CI from them."""

import hashlib
import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

GITHUB, GITLAB = "github.localhost", "127.0.0.1"
"""`gh` speaks plain HTTP to the first, and so through a proxy."""
HEAD = "a1" * 20


@dataclass
class Asked:
    method: str
    host: str
    path: str
    body: str
    status: int
    at: float


class Forge(ThreadingHTTPServer):
    """`pages` holds each path's JSON, with or without its query. `refusal` is (status, headers, message)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.headers, self.refusal, self.asked = {}, {}, None, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def connect(self, sandbox):
        login = f"api_protocol: http\n    api_host: 127.0.0.1:{self.server_port}\n    token: dummy"
        settings = sandbox.write("glab/config.yml", f"hosts:\n  {GITLAB}:\n    {login}\n")
        settings.chmod(0o600)
        sandbox.env |= {
            "GH_TOKEN": "dummy",
            "GH_TELEMETRY": "0",
            "HTTP_PROXY": f"http://127.0.0.1:{self.server_port}",
            "GLAB_CONFIG_DIR": str(settings.parent),
            "GLAB_SEND_TELEMETRY": "false",
        }

    def pull(self, *checks, state="OPEN", head=HEAD):
        contexts = {"nodes": checks, "pageInfo": {"hasNextPage": False}}
        rollup = {"nodes": [{"commit": {"statusCheckRollup": {"contexts": contexts} if checks else None}}]}
        pull = {"id": "PR_1", "number": 12, "state": state, "headRefOid": head, "statusCheckRollup": rollup}
        self.pages["/graphql"] = {"data": {"repository": {"pullRequest": pull}}}

    def report(self):
        return "\n".join(f"{each.method} {each.host} {each.path} {each.status}" for each in self.asked[-40:])

    def close(self):
        self.shutdown()
        self.server_close()


def job(name, conclusion=None, status=None, started="2026-03-10T09:00:00Z", workflow="CI"):
    return {
        "__typename": "CheckRun",
        "name": name,
        "status": status or ("COMPLETED" if conclusion else "IN_PROGRESS"),
        "conclusion": conclusion,
        "startedAt": started,
        "checkSuite": {"workflowRun": {"workflow": {"name": workflow}}},
    }


def status(name, state):
    return {"__typename": "StatusContext", "context": name, "state": state}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        forge, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        path = f"{url.path}?{url.query}".rstrip("?")
        page = forge.pages.get(path, forge.pages.get(url.path))
        code, headers = 200, forge.headers
        if path == "/user" and not self.headers["Authorization"]:
            code, page = 401, {"message": "Requires authentication"}
        elif refusal := forge.refusal or (page is None and (404, {}, "Not Found")):
            code, headers, page = refusal[0], refusal[1], {"message": refusal[2]}
        content = json.dumps(page).encode()
        tag = f'W/"{hashlib.sha256(content).hexdigest()}"'
        if code == 200 and self.headers["If-None-Match"] == tag:
            code, content = 304, b""
        forge.asked.append(Asked(self.command, self.headers["Host"], path, body, code, time.time()))
        self.send_response(code)
        usual = {"Content-Type": "application/json", "Content-Length": len(content), "ETag": tag}
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
