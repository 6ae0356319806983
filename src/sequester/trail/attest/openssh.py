"""Running `ssh-keygen`, which makes and checks every signature."""

import os
import re
import subprocess

from sequester.errors import RefusedError

OPENSSH = "OpenSSH 8.7 or newer"
_TOO_OLD = re.compile(
    rb"^usage: ssh-keygen|(unknown|illegal|invalid) option|unsupported operation for -Y",
    re.IGNORECASE | re.MULTILINE,
)


def ssh_keygen(
    *arguments: str, stdin: bytes | None = None, stderr: int | None = subprocess.PIPE
) -> subprocess.CompletedProcess[bytes]:
    """Run it, and refuse if it is missing or too old."""
    command = ["ssh-keygen", *arguments]
    try:
        done = subprocess.run(
            command,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env=os.environ | {"TZ": "UTC"},
        )
    except OSError as error:
        raise RefusedError(
            f"Signatures need ssh-keygen, which cannot be run ({error.strerror}). "
            f"Install {OPENSSH}."
        ) from error
    if done.returncode and _TOO_OLD.search(done.stderr or b""):
        raise RefusedError(f"This ssh-keygen is too old to check signatures. Install {OPENSSH}.")
    return done
