"""`sequester stage`, by which `dvc.yaml` runs the scripts in `stages/`."""

import gc
import os
import runpy
import sys
from pathlib import Path

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def command(words: list[str]) -> None:
    """Run a script of stages/ with the Python that Sequester is installed in. DVC calls this."""
    script = Path("stages", f"{words[0]}.py")
    if not script.is_file():
        print(
            f"Error: there is no {script.as_posix()} here. Run `dvc repro` in a study's folder; "
            "`sequester upgrade` restores a missing stage.",
            file=sys.stderr,
        )
        sys.exit(2)
    sys.argv[:] = [str(script), *words[1:]]
    sys.path.insert(0, str(script.parent.resolve()))
    # A stage is mostly imports, whose objects live to the end. Looking for garbage among them, as
    # they load and again at the exit, is wasted time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Each idle thread of OpenBLAS would spin for 2**28 cycles as the library loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    runpy.run_path(str(script), run_name="__main__")
    gc.freeze()
