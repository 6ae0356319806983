"""Making a vault beside a new study, and dividing the data between the two."""

import hashlib
import secrets
import tempfile
from dataclasses import replace
from pathlib import Path, PurePosixPath

from sequester.custody import vault as layout
from sequester.custody.freezing import freeze_in_vault
from sequester.custody.policy import POLICY
from sequester.custody.vault import Vault, draw_of, terms_of
from sequester.custody.wrappers import BUBBLEWRAP, can_use_bubblewrap
from sequester.errors import InputError, RefusedError, SequesterError
from sequester.files import json_text
from sequester.plan.plan import Plan
from sequester.plan.reading import parse_plan
from sequester.scaffold.changes import Changes, all_or_nothing
from sequester.scaffold.creation import create_study
from sequester.scaffold.destination import Destination
from sequester.scaffold.draft import Draft
from sequester.scaffold.ignores import DVC_PROJECT
from sequester.scaffold.plan_text import inline
from sequester.scaffold.requirements import requirements_text
from sequester.scaffold.template import filled_in
from sequester.schema.vault import VaultFile
from sequester.study.labels.released import RELEASED
from sequester.study.labels.vaulted import DRAWN_TABLE, PlainTable, drawn_apart
from sequester.study.study import Study
from sequester.tables import Table, read_table
from sequester.trail.attest.vault_signatures import new_key
from sequester.trail.git import identity

Files = dict[str, Path | bytes]

_RAW = "data/raw/"
_POLICY = """\
# The custodian's rules. Nothing in the study can change them. docs/custody.md lists every key.
format: 1
custodian: {custodian}  # named in the ledger and the report
max_looks: {max_looks}  # for each held-out case, whatever the plan says
signers: null  # an allowed-signers file here, one of whose keys must sign each registration
wrapper: {wrapper}  # bubblewrap, or a command; with null, `look --run-model` has your rights
"""
_PINS = (
    "# The custodian's own pins, from which the workflow installs. Add the DVC remotes' plugins.\n"
)
_GITIGNORE = f"""\
# The secret, the key and the data go to your own DVC remote, and never into git.
/{layout.PRIVATE}
/{layout.SCRATCH}
/.lock
"""


def create_with_vault(destination: Destination, draft: Draft, folder: Path) -> list[str]:
    """Make the study and its vault, both or neither, and return what the user should know."""
    folder, text = folder.expanduser().resolve(), draft.files["params.yaml"]
    assert isinstance(text, bytes)
    plan, secret = parse_plan(text.decode()), secrets.token_bytes(32)
    _check_places(destination, draft, folder, plan)
    custodian = _custodian(destination)
    for_study, for_vault = _divided(draft, plan, secret)
    try:
        with all_or_nothing() as changes:
            _write_secrets(changes, folder, plan, secret)
            for name, content in (
                _public_files(destination, folder, plan, custodian) | for_vault
            ).items():
                changes.create(folder / name, content)
            return create_study(destination, replace(draft, files=for_study, originals=[]))
    except OSError as error:
        raise RefusedError(f"The vault could not be written, so nothing is left: {error}") from None


def freeze_new_vault(study: Path, folder: Path) -> bool:
    """Freeze every set, and tell whether what the study was given betrays outcomes."""
    names = list(Study(study).plan.held_out)
    try:
        return freeze_in_vault(study, Vault(folder), names, reason=None)[1]
    except SequesterError as error:
        raise type(error)(
            f"{error}\nThe study and the vault are made, and nothing is frozen. Fix that in "
            f"params.yaml or in {folder / layout.TABLES}. Then, in the study, run "
            f'`sequester freeze {" ".join(names)} --vault DIR --reason "First freeze"`.'
        ) from None


def _check_places(destination: Destination, draft: Draft, folder: Path, plan: Plan) -> None:
    if not plan.held_out:
        raise InputError("--vault would hold nothing. Give a test set, or --external.")
    if folder.is_relative_to(destination.top) or destination.top.is_relative_to(folder):
        raise InputError("--vault must be apart from the study and its repository, as in ../vault.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not empty. Each study needs a new vault of its own.")
    for original in draft.originals:
        if original.resolve().is_relative_to(destination.top):
            raise InputError(
                f"{original} lies in the study's folder or repository, where developers could get "
                "it. Move it out; if it was ever committed, its labels are sequestered no more."
            )
    if any(name.startswith(f"{_RAW}{RELEASED}/") for name in draft.files):
        raise InputError(
            f"--files has a folder named {RELEASED}, as the vault's own is; rename it."
        )


def _custodian(destination: Destination) -> str:
    user = identity(
        next(each for each in (destination.folder, *destination.folder.parents) if each.is_dir())
    )
    if not user.name:
        raise InputError(
            "The ledger must say who holds the vault. Set `git config --global user.name` and "
            "`user.email`, or GIT_AUTHOR_NAME, and run this again."
        )
    return str(user)


def _divided(draft: Draft, plan: Plan, secret: bytes) -> tuple[Files, Files]:
    """Return the study's files and the vault's. Each gets only the images that its rows name."""
    held_out = [*filter(None, [plan.split.test_file]), *plan.data.external.values()]
    for_vault, for_study = {name: _table(draft, name) for name in held_out}, {}
    if (name := plan.data.development) is not None:
        for_study[name] = _table(draft, name)
        if draw_of(plan):
            for_study[name], for_vault[DRAWN_TABLE] = drawn_apart(for_study[name], plan, secret)
    others = {name: content for name, content in draft.files.items() if not name.startswith(_RAW)}
    # DVC cannot track an empty folder, and a study may have no table of its own.
    in_study = _placed(for_study, _RAW, draft, plan) or {f"{_RAW}{RELEASED}/freezes.json": b"{}\n"}
    return others | in_study, _placed(for_vault, f"{layout.TABLES}/", draft, plan)


def _table(draft: Draft, name: str) -> Table:
    if name in draft.tables:
        return draft.tables[name]
    content = draft.files[_RAW + name]
    assert isinstance(content, bytes)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, name).write_bytes(content)
        return read_table(Path(scratch, name))


def _placed(tables: dict[str, Table], start: str, draft: Draft, plan: Plan) -> Files:
    files: Files = {}
    for name, table in tables.items():
        plain = PlainTable.of(table, plan)
        files[start + name] = plain.content
        named = set(map(PurePosixPath, plain.files))
        for place, content in draft.files.items():
            path = PurePosixPath(place.removeprefix(_RAW))
            if place.startswith(_RAW) and not named.isdisjoint((path, *path.parents)):
                files[f"{start}{path}"] = content
    return files


def _write_secrets(changes: Changes, folder: Path, plan: Plan, secret: bytes) -> None:
    changes.expect(folder / layout.PRIVATE)
    (folder / layout.PRIVATE).mkdir(mode=0o700)
    changes.create(folder / layout.SECRET, secret.hex().encode())
    (folder / layout.SECRET).chmod(0o600)
    key = new_key(folder / layout.KEY)
    changes.expect(folder / layout.PUBLIC_KEY)
    (folder / f"{layout.KEY}.pub").replace(folder / layout.PUBLIC_KEY)
    about: VaultFile = {
        "format": layout.FORMAT,
        "key": key,
        "secret_digest": hashlib.sha256(secret).hexdigest(),
        "terms": terms_of(plan),
        "draw": draw_of(plan),
    }
    changes.create(folder / layout.ABOUT, json_text(about).encode())


def _public_files(destination: Destination, folder: Path, plan: Plan, custodian: str) -> Files:
    """Return what the custodian may keep in git."""
    can_wrap = plan.data.withhold == "all" and can_use_bubblewrap(folder)
    policy = _POLICY.format(
        custodian=inline(custodian),
        max_looks=plan.evaluation.max_looks,
        wrapper=BUBBLEWRAP if can_wrap else "null",
    )
    return {
        POLICY: policy.encode(),
        "requirements.txt": requirements_text(plan, heading=_PINS).encode(),
        ".gitignore": _GITIGNORE.encode(),
        ".github/workflows/look.yml": filled_in("look.yml", destination.prefix).encode(),
        **DVC_PROJECT,
    }
