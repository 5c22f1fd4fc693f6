"""Namespaces of a test's own, which need no privileges."""
from support.tools import missing, run


def unshare(*kinds: str) -> list[str]:
    """The words that run a command as root of new namespaces, such as "--mount"."""
    words = ["--map-root-user", *kinds]
    if run("unshare", *words, "true", status=None).returncode != 0:
        missing("the right to make a user namespace")
    return ["unshare", *words]
