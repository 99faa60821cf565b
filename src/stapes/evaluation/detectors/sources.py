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


def load_sources(
    models: Sequence[str], peers: Sequence[str], score_files: Sequence[Path]
) -> list[Source]:
    """Models, then peers, then files of scores. With none of them, the default model."""
    for peer in peers:
        if peer != ALL and peer.removesuffix(COLD_SUFFIX) not in PEERS:
            raise unknown_peer(peer)
    names = expand(models, all_models())
    names += expand(peers, installed_peers())
    sources: list[Source] = [load_detector(name) for name in dict.fromkeys(names)]
    taken = names + [path.stem for path in score_files]
    sources += [
        ScoreFile(path, path.stem if taken.count(path.stem) == 1 else str(path))
        for path in score_files
    ]
    return sources or [load_detector(None)]
