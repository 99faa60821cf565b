"""The JavaScript export gives what Python gives. web/tests covers the rest of the package."""

import gzip
import json
import re
import subprocess
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from random_models import random_frugal_model, random_streaming_model
from tools import need_program

import stapes
from stapes.export.targets import export_model
from stapes.model import load_model, model_path
from stapes.model_file import encode

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    need_program("node")
    folder = tmp_path_factory.mktemp("js")
    export_model("tiny", "js", folder)
    return folder


def node(*args, cwd=None):
    done = subprocess.run(["node", *args], capture_output=True, text=True, cwd=cwd)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def camel(options):
    return {re.sub("_(.)", lambda m: m[1].upper(), name): value for name, value in options.items()}


def pushes(length, seed, unit=1):
    """Uneven chunks: empty ones, single frames, and some longer than the engine's block."""
    rng = np.random.default_rng(seed)
    cuts = np.cumsum(rng.choice([0, 1, 7, 128, 480, 3001, 20_000], 60)) * unit
    return [["push", *pair] for pair in pairwise([0, *cuts[cuts < length].tolist(), length])]


def in_python(model, samples, actions, options):
    stream = stapes.Stream(model, **options)
    states = []
    for method, *args in actions:
        if method == "push":
            chunk = samples[slice(*args)]
            events = stream.push(chunk.tobytes() if "encoding" in options else chunk)
        elif method == "configure":
            events = stream.configure(**args[0])
        else:
            events = getattr(stream, method)(*args)
        pairs = [list(event) for event in events or []]
        states.append([pairs, stream.probability, stream.speaking, stream.asleep, stream.horizon])
    return states


def compare(exported, folder, jobs):
    """Each job is (model, flat samples, actions, options). Returns JavaScript's results."""
    written = []
    for i, (model, samples, actions, options) in enumerate(jobs):
        samples.tofile(folder / f"{i}.raw")
        written.append(
            {
                "options": camel(options) | {"model": str(model_path(model))},
                "audio": str(folder / f"{i}.raw"),
                "type": samples.dtype.name,
                "actions": [[a[0], camel(a[1])] if a[0] == "configure" else a for a in actions],
            }
        )
    (folder / "jobs.json").write_text(json.dumps(written))
    script = Path(__file__).with_name("run_javascript.mjs")
    results = json.loads(node(script, exported / "stapes.js", folder / "jobs.json"))
    for job, result in zip(jobs, results, strict=True):
        assert result["states"] == in_python(*job), (job[0], job[3])
    return results


def compare_whole(exported, folder, cases):
    """Each case is (model, samples, rate). Also compares every settled probability."""
    jobs = [
        (model, samples, [*pushes(len(samples), i), ["flush"]], {"sample_rate": rate})
        for i, (model, samples, rate) in enumerate(cases)
    ]
    for case, result in zip(cases, compare(exported, folder, jobs), strict=True):
        model, samples, rate = case
        expected = stapes.probabilities(samples, rate, model=model).values
        assert len(expected) and result["settled"] == expected.tolist(), (model, rate)


def at_rate(samples, rate):
    times = np.arange(len(samples) * rate // 16_000) * 16_000 / rate
    return (np.interp(times, np.arange(len(samples)), samples) / 32768).astype(np.float32)


def test_every_model_gives_pythons_results_at_the_common_rates(
    exported, tmp_path, model_files, talk_and_silence
):
    audio = {rate: at_rate(talk_and_silence, rate) for rate in (8000, 44_100, 48_000)}
    audio[16_000] = talk_and_silence
    cases = [(model, audio[rate], rate) for model in model_files.values() for rate in audio]
    compare_whole(exported, tmp_path, cases)


def test_extreme_audio_gives_pythons_results(exported, tmp_path, model_files):
    rng = np.random.default_rng(0)
    parts = [
        rng.integers(-32768, 32768, 6000),
        np.tile([32767, -32768], 2000),
        np.full(3000, -32768),
        rng.integers(-1, 2, 4000),
        np.repeat(rng.choice([-32768, 32767], 100), 40),
    ]
    whole = np.concatenate(parts).astype(np.int16)
    halves_and_overs = ((whole + 0.5) / 32768 * rng.choice([1, 1, 7], len(whole))).astype("float32")
    cases = [
        (model_files[name], samples, rate)
        for name in ("streaming", "frugal", "window", "base")
        for samples in (whole, halves_and_overs)
        for rate in (4000, 8000, 11_025, 16_000, 96_000)
    ]
    compare_whole(exported, tmp_path, cases)


def test_every_width_and_number_of_bands_gives_pythons_results(exported, tmp_path, conversation):
    cases = []
    for n in range(4, 41):
        for make in (random_streaming_model, random_frugal_model):
            path = tmp_path / f"{make.__name__}{n}.stapes"
            path.write_bytes(encode(make(n, channels=n - 3, dilations=(1, 2), bands=n)))
            cases.append((path, conversation[20_000:30_000], 16_000))
    compare_whole(exported, tmp_path, cases)


def test_settings_gaps_channels_and_bytes_act_as_in_python(
    exported, tmp_path, model_files, conversation
):
    speech = conversation[:160_000]
    actions = pushes(len(speech), 1, unit=4)
    actions[3:3] = [["drop", 0.10003125], ["drop", 0]]
    actions[8:8] = [["configure", {"start_threshold": 0.2, "pad_seconds": 0.10003125}], ["flush"]]
    actions += [["drop", 3], ["push", 0, 60_000], ["reset"], ["push", 0, 60_000], ["flush"]]
    stereo = np.stack([speech, speech[::-1]], axis=1).ravel()
    ways = [
        (speech, {"max_segment_seconds": 1, "min_silence_seconds": 0.05, "end_threshold": 0.15}),
        (speech, {"start_threshold": 1, "min_speech_seconds": 0}),
        (stereo, {"channels": 2}),
        (stereo.astype(np.float32) / 32768, {"channels": 2, "sample_rate": 22_050}),
        (speech.view(np.uint8), {"encoding": "pcm16"}),
        ((speech.astype(np.float32) / 32768).view(np.uint8), {"encoding": "float32"}),
        ((speech >> 8).astype(np.uint8), {"encoding": "mulaw", "sample_rate": 8000}),
        ((speech >> 8).astype(np.uint8), {"encoding": "alaw", "sample_rate": 8000}),
    ]
    jobs = [
        (model_files[name], samples, actions, {"sample_rate": 16_000} | options)
        for name in ("base", "frugal")
        for samples, options in ways
    ]
    assert any(pairs for pairs, *_ in compare(exported, tmp_path, jobs)[0]["states"])


@pytest.fixture(scope="module")
def second_look_model(tmp_path_factory):
    """Its scores hover near the threshold, so that evidence decides."""
    looks = {"settled_steps": 3, "second_look_steps": 9, "second_look_weight": 4}
    path = tmp_path_factory.mktemp("looks") / "model.stapes"
    path.write_bytes(encode(random_frugal_model(2, **looks, min_evidence=0.3)))
    return path


def test_each_setting_changes_the_results_as_it_does_in_python(
    exported, tmp_path, second_look_model, conversation
):
    speech = conversation[:128_000]
    room = np.random.default_rng(0).integers(-30, 30, 128_000, np.int16)
    samples = np.concatenate([speech, speech // 60, room, speech])
    actions = [*(["push", at, at + 5000] for at in range(0, len(samples), 5000)), ["flush"]]
    ways = [
        {},
        {"min_evidence": 7.0005},
        {"pad_start_seconds": 0.3, "pad_seconds": 0},
        {"pad_end_seconds": 0.3, "pad_seconds": 0},
        {"ignore_below_db": 19.5},
        {"sleep": True},
    ]
    changes = [
        {"ignore_below_db": 10, "pad_end_seconds": 0.2},
        {"pad_seconds": 0.05, "sleep": True},
    ]
    changes += [{"ignore_below_db": None, "min_evidence": 0, "sleep": False}]
    changing = [each for i, a in enumerate(actions) for each in (["configure", changes[i % 3]], a)]
    jobs = [("tiny", samples, actions, {"sample_rate": 16_000} | way) for way in ways]
    for model in ("tiny", second_look_model):
        options = {"sample_rate": 16_000, "min_silence_seconds": 0.1}
        jobs += [(model, samples, each, options) for each in (actions, changing)]
    results = compare(exported, tmp_path, jobs)[: len(ways)]
    assert len({str(result) for result in results}) == len(ways)
    asleep = stapes.probabilities(samples, 16_000, model="tiny", sleep=True)
    assert results[-1]["settled"] == asleep.values.tolist()


def test_a_sound_at_the_end_gets_its_second_look(
    exported, tmp_path, second_look_model, conversation
):
    clips = [[["push", at, at + 9000], ["flush"]] for at in range(0, 200_000, 3001)]
    actions = [action for clip in clips for action in clip]
    compare(
        exported, tmp_path, [(second_look_model, conversation, actions, {"sample_rate": 16_000})]
    )


def test_stored_scores_keep_the_second_look_and_the_models_evidence(
    exported, tmp_path, second_look_model, conversation
):
    conversation.tofile(tmp_path / "audio.raw")
    program = """const { probabilities, segment } = await import("./stapes.js");
        const { readFileSync } = await import("node:fs");
        const [model, path] = process.argv.slice(1);
        const samples = new Int16Array(new Uint8Array(readFileSync(path)).buffer);
        const scored = structuredClone(await probabilities(samples, { sampleRate: 16000, model }));
        const times = async (given) =>
            (await segment(given, { minSilenceSeconds: 0.1 })).map(Object.values);
        const parts = [{}, { secondLooks: undefined }, { model: undefined }];
        const found = [];
        for (const part of parts) found.push(await times({ ...scored, ...part }));
        console.log(JSON.stringify(found));"""
    model = second_look_model
    printed = node(
        "--input-type=module", "-e", program, model, tmp_path / "audio.raw", cwd=exported
    )
    whole, one_look, no_model = json.loads(printed)
    wanted = stapes.detect(conversation, 16_000, model=model, min_silence_seconds=0.1)
    assert whole == [list(segment) for segment in wanted]
    assert whole != one_look != no_model


def test_the_manuals_program_runs_inside_a_commonjs_project(tmp_path, conversation):
    need_program("node")
    (tmp_path / "package.json").write_text('{"type": "commonjs"}')
    export_model("nano", "js", tmp_path / "stapes")
    samples = at_rate(conversation, 48_000)
    samples.tofile(tmp_path / "audio.raw")
    program = re.search(r"```js\n(.*?)```", (ROOT / "docs/web.md").read_text(), re.DOTALL)[1]
    given = """import { readFileSync } from "node:fs";
        const samples = new Float32Array(readFileSync("audio.raw").buffer);"""
    (tmp_path / "main.mjs").write_text(given + program)
    printed = [line.split() for line in node("main.mjs", cwd=tmp_path).splitlines()]
    times = [time for segment in stapes.detect(samples, 48_000, model="nano") for time in segment]
    assert times and [float(time) for _, time in printed] == times


@pytest.mark.parametrize("name", ['A"b\\${c}`\u2028', "__proto__"])
def test_a_models_name_stays_text(tmp_path, name):
    need_program("node")
    model = load_model("nano")
    model_file = tmp_path / f"{name}.stapes"
    model_file.write_bytes(model.data)
    export_model(model_file, "js", tmp_path)
    program = """const { modelNames, loadModel } = await import("./stapes.js");
        console.log(JSON.stringify([modelNames, (await loadModel()).byteLength]));"""
    printed = node("--input-type=module", "-e", program, cwd=tmp_path)
    assert json.loads(printed) == [[name.lower()], len(model.data)]


def test_tiny_is_within_30_kb_gzipped(exported):
    assert len(gzip.compress((exported / "stapes.js").read_bytes())) <= 30_000


def test_the_npm_package_has_pythons_version():
    assert json.loads((ROOT / "web/package.json").read_text())["version"] == stapes.__version__
