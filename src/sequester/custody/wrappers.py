"""The command under which a vault runs a model."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import sequester
from sequester.custody.vault import Vault

BUBBLEWRAP = "bubblewrap"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SETTINGS = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/R")


def wrapped(vault: Vault, folder: Path, command: list[str]) -> list[str]:
    """Put the policy's wrapper before a command that works in `folder`."""
    wrapper = vault.policy.wrapper
    if wrapper == BUBBLEWRAP:
        return [*_bubblewrap(folder, hidden=vault.folder), *command]
    words = shlex.split(wrapper or "")
    return [*(word.replace("{folder}", str(folder)) for word in words), *command]


def can_use_bubblewrap(folder: Path) -> bool:
    """Tell whether it is installed, and whether this system lets it make its namespaces."""
    if shutil.which("bwrap") is None:
        return False
    command = [*_bubblewrap(folder, hidden=folder), sys.executable, "-P", "-c", "import sequester"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _bubblewrap(folder: Path, *, hidden: Path) -> list[str]:
    """Cut the network, and show only installed software and the one folder."""
    own = (sys.prefix, sys.base_prefix, str(Path(sequester.__file__).parent))
    shown = [
        word for path in (*_SYSTEM, *_SETTINGS, *own) for word in ("--ro-bind-try", path, path)
    ]
    return [
        *("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
        *shown,
        *("--tmpfs", str(hidden), "--bind", str(folder), str(folder), "--chdir", str(folder)),
    ]
