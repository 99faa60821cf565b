from pathlib import Path

import stapes

Path("mine.stapes").write_bytes(stapes.load_model("tiny").data)
