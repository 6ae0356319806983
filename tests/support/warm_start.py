"""`dvc` and `sequester` with no wait for imports, which are most of the time that they take.

A server imports the libraries and runs one study, and then forks for each command. So a command is
still the real program in a process of its own, with its caller's arguments, folder, environment
and streams. Signals do not reach it. A test that sends one, or needs a fresh interpreter, uses
`cold_start`.
"""

import atexit
import contextlib
import gc
import importlib
import marshal
import os
import pkgutil
import select
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from functools import cache
from pathlib import Path
from unittest.mock import patch

PROGRAMS = {
    "dvc": "dvc.cli:main",
    "sequester": "sequester.__main__:main",
    "warm-python": "__main__:_run_script",
}
LIBRARIES = """
    dvc.cli.parser dvc.repo.experiments.run dvc.repo.reproduce dvc.repo.index dvc.parsing
    dvc.schema dvc.scm dvc.config_schema dvc.dvcfile dvc.stage.run dvc.stage.cache dvc.data_cloud
    dvc_data.index dulwich.porcelain git networkx pygit2 rich.console
    matplotlib.backends.backend_svg matplotlib.figure numba.extending pyarrow.parquet scipy.stats
    sklearn.compose sklearn.impute sklearn.linear_model sklearn.pipeline
"""
_CLIENT = """
import _socket, marshal, posix, struct, sys
line = _socket.socket(_socket.AF_UNIX)
line.connect({address!r})
line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", 0, 1, 2))])
line.sendall(marshal.dumps((sys.argv, posix.getcwd(), posix.environ)))
line.shutdown(_socket.SHUT_WR)
for code in line.recv(1):
    sys.exit(code)
posix.kill(posix.getpid(), 9)  # With no answer, the command was killed.
"""


@contextlib.contextmanager
def programs():
    """Start the server, and yield a folder for PATH that holds the commands."""
    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/server"
        for name in PROGRAMS:
            script = Path(folder, name)
            script.write_text(f"#!{sys.executable} -IS{_CLIENT.format(address=address)}")
            script.chmod(0o755)
        with socket.create_server(address, family=socket.AF_UNIX) as listener:
            command = [sys.executable, "-P", __file__, str(listener.fileno())]
            server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()])
        with server:
            yield folder


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    def verify_request(self, request, client_address):
        _warm_up()
        return True

    def finish_request(self, request, client_address):
        """Run in the forked process."""
        for number, stream in enumerate(socket.recv_fds(request, 1, 3)[1]):
            os.dup2(stream, number)
            os.close(stream)
        sys.argv[:], folder, environment = marshal.loads(request.makefile("rb").read())
        os.chdir(folder)
        os.environ.clear()
        os.environb.update(environment)
        with sys.modules["support.remembering"].remembering():
            code = _exit_code(PROGRAMS[Path(sys.argv[0]).name])
        request.sendall(bytes([code]))


@cache
def _warm_up():
    from dvc.cli.parser import get_main_parser

    import sequester

    ours = [module.name for module in pkgutil.walk_packages(sequester.__path__, "sequester.")]
    for name in (*LIBRARIES.split(), *ours):
        importlib.import_module(name)
    sys.modules["numba"].njit(lambda: 0)()  # Numba loads most of itself at the first call.
    get_main_parser()
    with tempfile.TemporaryDirectory() as folder:
        _run_a_study(Path(folder))
    gc.collect()
    gc.freeze()


def _run_a_study(folder):
    """Much is built only at its first use: validators, templates, fonts and compiled loops."""
    with patch.object(sys, "path", [str(Path(__file__).parents[1]), *sys.path]):
        from support.remembering import remembering
        from support.studies import small_study
    from dvc.repo import Repo

    # If a study cannot run, it is for the tests to say why.
    with contextlib.suppress(Exception), patch.dict(os.environ, DVC_SITE_CACHE_DIR=str(folder)):
        study = small_study(folder / "study")
        study.build()
        study.sequester("register", "test")
        study.run()
        with remembering(), contextlib.chdir(study.root), Repo() as project:
            project.status()


def _run_script():
    """`warm-python SCRIPT ARGUMENTS` stands for `python -P -c SCRIPT ARGUMENTS`."""
    exec(sys.argv.pop(1), {"__name__": "__main__"})


def _exit_code(entry_point):
    """Run a program, and end it as the interpreter would."""
    try:
        code = pkgutil.resolve_name(entry_point)()
    except SystemExit as stop:
        code = stop.code
    except BaseException:
        traceback.print_exc()
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return code or 0


def _serve(listener):
    """Serve until the tests' process closes our input, which it also does by dying."""
    gc.set_threshold(200_000)
    with _Server(None, None, bind_and_activate=False) as server:
        server.socket = socket.socket(fileno=listener)
        while sys.stdin not in select.select([sys.stdin, server], [], [])[0]:
            server.handle_request()
            server.collect_children()


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
