"""A short seeded run of the fuzzer. Set STAPES_FUZZ_SECONDS for a long one."""

import os
import re
import struct

from c_programs import SANITIZERS, build, call
from random_models import random_frugal_model, random_streaming_model, random_window_model

from stapes.model_file import encode


def test_loader_and_inference_survive_fuzzing(tmp_path):
    seconds = os.environ.get("STAPES_FUZZ_SECONDS")
    flags = [*SANITIZERS, "-fsanitize=fuzzer", "-fno-sanitize-coverage=trace-cmp"]
    build(tmp_path, "clang", [*flags, "-O2" if seconds else "-O0"], "fuzz")
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    for bits in (4, 8):
        streaming = random_streaming_model(0, channels=5, dilations=(1, 3), bits=bits, bands=8)
        window = random_window_model(0, 2, 2, bits, context_samples=640, step_samples=700)
        (corpus / f"streaming-{bits}").write_bytes(encode(streaming))
        (corpus / f"window-{bits}").write_bytes(encode(window))
        frugal = random_frugal_model(0, 2, channels=10, dilations=(2,), bits=bits, bands=6)
        (corpus / f"frugal-{bits}").write_bytes(encode(frugal))
    looks = {"second_look_steps": 4, "second_look_weight": 3, "min_evidence": 0.1}
    (corpus / "looks").write_bytes(encode(random_frugal_model(0, 2, dilations=(2,), **looks)))
    for encoding, rate in enumerate([44_100, 48_000, 8_000, 11_025]):
        settings = struct.pack("<HBBHBB", rate, 0, encoding, 700, 2, 1)
        (corpus / f"input-{rate}").write_bytes(settings + bytes(range(256)) * 3)

    length = f"-max_total_time={seconds}" if seconds else "-runs=3000"
    log = call(tmp_path / "fuzz", "-seed=1", length, "-print_coverage=1", corpus, folder=tmp_path)

    print(*re.findall(r"^Done .*", log, re.M))
    covered = set(re.findall(r"^COVERED_FUNC: .* (\w+) \S+$", log, re.M))
    parts = (
        "streaming_step",
        "window_step",
        "frugal_step",
        "int4_unpack",
        "input_flush",
        "gate_step",
    )
    assert {f"stapes_{part}" for part in parts} <= covered
    assert len(list(corpus.iterdir())) > 20
