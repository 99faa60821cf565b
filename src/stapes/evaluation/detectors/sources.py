"""Turning the names on a command line into detectors."""

from collections.abc import Sequence
from pathlib import Path

from stapes.evaluation.detectors.interface import (
    ALL,
    COLD_SUFFIX,
    all_models,
    expand,
    load_detector,
)
from stapes.evaluation.detectors.peers import PEERS, installed_peers, unknown_peer
from stapes.evaluation.detectors.score_files import ScoreFile
from stapes.evaluation.detectors.scoring import Source
from stapes.evaluation.detectors.settled import SETTLED_SUFFIX, SettledOutput
from stapes.model import DEFAULT_MODEL, load_model


def load_sources(
    models: Sequence[str] = (),
    peers: Sequence[str] = (),
    score_files: Sequence[Path] = (),
    offline_score_files: Sequence[Path] = (),
) -> list[Source]:
    """Models, peers and files of scores, or else the default model."""
    for peer in peers:
        if peer != ALL and peer.removesuffix(COLD_SUFFIX) not in PEERS:
            raise unknown_peer(peer)
    files = [*score_files, *offline_score_files]
    chosen = expand(models if models or peers or files else [DEFAULT_MODEL], all_models())
    names = list(dict.fromkeys(chosen + expand(peers, installed_peers())))
    detectors = [_load(name) for name in names]
    taken = names + [path.stem for path in files]
    supplied = [
        ScoreFile(
            path,
            path.stem if taken.count(path.stem) == 1 else str(path),
            offline=path in offline_score_files,
        )
        for path in files
    ]
    return [*detectors, *supplied]


def _load(name: str) -> Source:
    if name.endswith(SETTLED_SUFFIX) and not Path(name).is_file():
        return SettledOutput(name, load_model(name.removesuffix(SETTLED_SUFFIX)))
    return load_detector(name)
