"""The versions of `ppo` and `champion`. Each stays playable, so that results stay comparable."""

import re
from collections.abc import Iterable
from dataclasses import replace

from scopa_agents.specs import Spec
from scopa_env.checks import check_choice

# The releases in which either one's play changed, under any rules. The oldest comes first.
VERSIONS = ("0.2.0", "0.3.0")
FIRST, LATEST = VERSIONS[0], VERSIONS[-1]
VERSIONED = ("ppo", "champion")
STAND_IN = " (stand-in network: "  # follows a spec, in results
_NAMED = re.compile(r"\b(?:ppo:|champion:|object ).*?version=")


class Versioned:
    """An agent that can play as it did in an earlier release."""

    version: str


def check_version(version: str) -> str:
    return check_choice("version", str(version), VERSIONS)


def is_later(version: str, than: str) -> bool:
    return VERSIONS.index(version) > VERSIONS.index(than)


def pinned(spec: Spec, version: str = LATEST) -> Spec:
    """The spec with this version, if it names one of the two agents and gives none."""
    if spec.kind != "built_in" or spec.target not in VERSIONED or "version" in spec.options:
        return spec
    text = f"{spec.text}{',' if spec.options else ':'}version={version}"
    return replace(spec, text=text, options=spec.options | {"version": version})


def version_notes(specs: Iterable[tuple[str, str]]) -> list[str]:
    """For names and specs: a sentence for each whose name leaves out a version or a stand-in."""
    return [
        f"{name} played as {spec}."
        for name, spec in specs
        if STAND_IN in spec or (_NAMED.search(spec) and not _NAMED.search(name))
    ]
