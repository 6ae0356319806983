"""The ledger's branch on a git remote: pushing it, and noticing that it was never fetched."""

from fnmatch import fnmatchcase

from sequester.errors import InputError, RefusedError, listing
from sequester.trail.git import GitError, commit_of, git_text, run_git
from sequester.trail.ledger.branch import BRANCH, LOCAL_REF, Branch
from sequester.trail.ledger.ledger import Ledger
from sequester.trail.ledger.location import Location
from sequester.trail.ledger.read_only import refuse_if_read_only

_ATTEMPTS = 5


def push(ledger: Ledger, remote: str, *, even_if_unchanged: bool = False) -> bool:
    """Merge the remote's branch into ours, and push it. Tell whether the remote's has moved."""
    refuse_if_read_only("The ledger is to be pushed")
    location = ledger.location
    if remote not in (remotes := _remotes(location)):
        way_on = f"Name {listing(remotes)}." if remotes else "Add one with `git remote add`."
        raise InputError(f"This repository has no git remote {remote!r}. {way_on}")
    theirs = _fetch(location, remote)
    for _ in range(_ATTEMPTS):
        ledger.update_branch(even_if_unchanged=even_if_unchanged)
        ours = commit_of(location.root, LOCAL_REF)
        if ours in (None, theirs):
            return False
        try:
            run_git(location.root, "push", "--quiet", "--", remote, LOCAL_REF, with_hooks=True)
        except GitError as error:
            before, theirs, refusal = theirs, _fetch(location, remote), error
            if theirs == before:  # so the cause was not another push
                break
        else:
            git_text(location.root, "update-ref", _tracking_ref(remote), str(ours))
            return True
    raise RefusedError(
        f"{remote} did not take the branch {BRANCH}. Let this account push to it: protect it "
        f"against force pushes and deletion only. The entries are safe here. ({refusal})"
    )


def _fetch(location: Location, remote: str) -> str | None:
    """Fetch the branch, also in a single-branch clone. Return its tip, if the remote has it."""
    if not git_text(location.root, "ls-remote", "--", remote, LOCAL_REF):
        return None
    refspec = f"+{LOCAL_REF}:{_tracking_ref(remote)}"
    run_git(location.root, "fetch", "--quiet", "--no-tags", "--", remote, refspec)
    return commit_of(location.root, _tracking_ref(remote))


def unfetched(location: Location) -> str | None:
    """Say so if this clone took only some of a remote's branches, and not the ledger's."""
    remotes = _remotes(location)
    if not remotes or any(copy.ref != LOCAL_REF for copy in Branch(location).copies()):
        return None
    if not location.shallow and any(_follows_ledger(location, remote) for remote in remotes):
        return None
    remote = "origin" if "origin" in remotes else remotes[0]
    return (
        f"this clone has never fetched the branch {BRANCH}, so it may not know of earlier looks. "
        f"Before a look, run `git fetch {remote} {BRANCH}:{_tracking_ref(remote)}`."
    )


def _follows_ledger(location: Location, remote: str) -> bool:
    key = f"remote.{remote}.fetch"
    refspecs = git_text(location.root, "config", "--get-all", key, accept=(0, 1)).split()
    return any(fnmatchcase(LOCAL_REF, each.lstrip("+").partition(":")[0]) for each in refspecs)


def _remotes(location: Location) -> list[str]:
    return git_text(location.root, "remote").split()


def _tracking_ref(remote: str) -> str:
    return f"refs/remotes/{remote}/{BRANCH}"
