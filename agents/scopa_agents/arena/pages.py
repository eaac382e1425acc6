"""Self-contained HTML pages. Every value is escaped, and only our own script may run."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from scopa_agents.arena import wording

TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "figure": wording.figure,
        "span": wording.span,
        "duration": wording.duration,
    }
    script = "".join((TEMPLATES / name).read_text("utf-8") for name in ("table.js", "viewer.js"))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = environment.get_template(template).render(values, script=script, script_hash=digest)
    return page.encode(errors="replace").decode()
