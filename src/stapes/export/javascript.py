"""The JavaScript export: one ES module with the engine and a model inside it."""

import base64
import json
from pathlib import Path

from stapes.export.description import describe
from stapes.model import Model

_TEMPLATES = Path(__file__).with_name("templates")


def export_files(model: Model) -> dict[str, bytes]:
    """Return each file's contents by its path."""
    built = _TEMPLATES / "js"
    engine = (built / "stapes.wasm.zlib").read_bytes()
    # A computed key, because a plain "__proto__" would not be a key at all.
    models = b"{[%s]:()=>%s}" % (json.dumps(model.name.lower()).encode(), _quoted(model.data))
    data = b"const STAPES_ENGINE=%s,STAPES_MODELS=%s;" % (_quoted(engine), models)
    module = (built / "stapes.js").read_bytes().replace(b"/*DATA*/", data)
    return {
        "stapes.js": module,
        "stapes.d.ts": (built / "stapes.d.ts").read_bytes(),
        "stapes.json": describe(model, "js", {"module": "stapes.js"}),
        "package.json": b'{"type": "module"}\n',  # or Node would go by the enclosing project's
        "LICENSE": (_TEMPLATES / "LICENSE").read_bytes(),
    }


def _quoted(data: bytes) -> bytes:
    return b'"%s"' % base64.b64encode(data)
