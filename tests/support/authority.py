"""A timestamp authority on loopback, answered by `openssl ts`."""

import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

_CONFIG = """
[req]
distinguished_name = name
[name]
[issuer]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[stamper]
extendedKeyUsage = critical, timeStamping
[tsa]
default_tsa = service
[service]
serial = serial
signer_cert = stamper.pem
signer_key = stamper.key
certs = intermediate.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
"""


class Authority:
    """A root, an intermediate and a stamping certificate, as public authorities have."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "openssl.cnf").write_text(_CONFIG)
        self._certify("root", "issuer")
        self._certify("intermediate", "issuer", by="root")
        self._certify("stamper", "stamper", by="intermediate")
        self.root = (folder / "root.pem").read_bytes()

    def reply(self, query, *options):
        (self.folder / "query.tsq").write_bytes(query)
        return self._openssl("ts", "-reply", "-queryfile", "query.tsq", *options)

    def _certify(self, name, role, by=None):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        issuer = ["-CA", f"{by}.pem", "-CAkey", f"{by}.key"] if by else []
        subject = ["-subj", f"/CN=Test {name}", "-extensions", role]
        self._openssl("req", "-x509", *key, *files, *issuer, *subject)

    def _openssl(self, *arguments):
        command = ["openssl", *arguments, "-config", "openssl.cnf"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextmanager
def serving(answer, status=200):
    """Yield the address of a server that replies to each POST with `answer(body)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            reply = answer(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
