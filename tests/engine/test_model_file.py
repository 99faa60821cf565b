"""Python's writer and reader of model files, and the C loader, agree on what a model is."""

import hashlib
import runpy
import zlib
from dataclasses import fields, replace

import numpy as np
import pytest
from c_programs import RUNTIME
from random_models import random_frugal_model, random_streaming_model, random_window_model

from stapes import Model, _engine
from stapes.errors import StapesError
from stapes.model_file import decode, encode
from stapes.model_file.layers import Frontend, IntegerModel, Layer

STREAMING = random_streaming_model(0, channels=13)


def sealed(data):
    return data[:-4] + zlib.crc32(data[:-4]).to_bytes(4, "little")


def changed(data, at, value):
    copy = bytearray(data)
    copy[at] = value
    return bytes(copy)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("make", [random_streaming_model, random_frugal_model, random_window_model])
def test_round_trip(make, bits):
    model = make(1, bits=bits)
    again = decode(encode(model))
    assert (again.frontend, again.parameters) == (model.frontend, model.parameters)
    assert (again.causal, again.settled_steps) == (model.causal, model.settled_steps)
    for before, after in zip(model.layers, again.layers, strict=True):
        for field in fields(Layer):
            np.testing.assert_array_equal(getattr(after, field.name), getattr(before, field.name))


def test_format_3_is_written_only_where_it_is_needed():
    looks = {"second_look_steps": 16, "second_look_weight": 7, "min_evidence": 0.291}
    data = encode(random_frugal_model(0, **looks))
    for model in (decode(data), Model("mine", data)):
        assert {name: getattr(model, name) for name in looks} == looks
    files = data, encode(replace(STREAMING, min_evidence=0.1)), encode(STREAMING)
    assert [file[4] for file in files] == [3, 3, 2]


@pytest.mark.parametrize("read", [decode, _engine.load])
@pytest.mark.parametrize(("at", "value"), [(28, 0), (28, 3), (28, 33), (29, 0), (31, 255), (27, 0)])
def test_both_readers_refuse_an_impossible_second_look(read, at, value):
    data = encode(random_frugal_model(0, second_look_steps=16))
    with pytest.raises(StapesError, match="malformed"):
        read(sealed(changed(data, at, value)))


def test_four_bit_weights_take_half_the_bytes():
    eight, four = (len(encode(random_window_model(0, 128, 64, bits))) for bits in (8, 4))
    assert 0.5 < four / eight < 0.55


def test_format_1_stays_as_it_is():
    weights = (np.arange(64 * 3).reshape(3, 64) % 15 - 7).astype(np.int8)
    scales = np.int32([1, -2, 3]), np.uint8([200, 129, 255]), np.uint8([1, 2, 3])
    last = np.int32([5]), np.uint8([130]), np.uint8([4])
    layers = (
        Layer("pointwise", weights, *scales, zero_point=-128, bits=4),
        Layer("depthwise", weights[:, :5], *scales, zero_point=3, dilation=2),
        Layer("pointwise", weights[:, 1:4], *scales, skip=1, skip_weights=weights[:, 9]),
        Layer("pointwise", weights[:, 2:5], *scales, skip=0, skip_weights=weights),
        Layer("mean", weights[:, :0], *scales),
        Layer("pointwise", weights[:1, :3], *last),
    )
    data = encode(IntegerModel(Frontend("window", 64, 3200, 3200), layers, 7, format_version=1))
    assert hashlib.sha256(data).hexdigest()[:16] == "dc60caef5fbb5675"


@pytest.mark.parametrize("read", [decode, _engine.load])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"RIFF" + data[4:], "not a Stapes model"),
        (lambda data: b"", "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\0", "too large"),
        (lambda data: changed(data, 500, data[500] ^ 1), "corrupt"),
        (lambda data: sealed(changed(data, 4, 4)), "newer Stapes"),
        (lambda data: sealed(changed(data, 16, 1)), "malformed"),  # another frontend
        (lambda data: sealed(changed(data, 16, 3)), "newer Stapes"),  # an unknown one
        (lambda data: sealed(changed(data, 24, 38)), "malformed"),  # made for one cue more
        (lambda data: sealed(changed(data, 26, 2)), "malformed"),  # neither causal nor not
        (lambda data: sealed(changed(data, 27, 1)), "malformed"),  # settled, with one output
        (lambda data: sealed(changed(data, 18, 200)), "malformed"),  # bands
        (lambda data: sealed(changed(data, 28 + 16 * 4, 0x80)), "malformed"),  # a weight of -128
        (lambda data: sealed(changed(data, -8, 9)), "malformed"),  # the last layer's kind
        (lambda data: sealed(changed(data, -12, 2)), "malformed"),  # two outputs
        (lambda data: sealed(changed(data, -14, 99)), "malformed"),  # a skip from a later tensor
    ],
)
def test_both_readers_name_the_damage(read, damage, message):
    with pytest.raises(ValueError, match=message):
        read(damage(encode(STREAMING)))


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, {"bias": np.full(13, 2**25, np.int32)}, "overflow"),
        (0, {"bits": 4}, "outside -8 to 7"),
        (1, {"weights": np.full((13, 4), -128, np.int8)}, "outside -127 to 127"),
        (1, {"dilation": 2000}, "reach"),
        (2, {"weights": np.zeros((13, 12), np.int8)}, "shape"),
        (2, {"skip": 0}, "does not fit"),
        (2, {"skip": 3}, "not an earlier"),
        (2, {"shift": np.zeros(1, np.uint8)}, "for each channel"),
        (-1, {"zero_point": 1}, "one logit"),
    ],
)
def test_a_model_that_would_run_wrongly_is_not_written(index, change, message):
    layers = list(STREAMING.layers)
    layers[index] = replace(layers[index], **change)
    with pytest.raises(StapesError, match=message):
        encode(replace(STREAMING, layers=tuple(layers)))


@pytest.mark.parametrize("read", [decode, _engine.load])
def test_a_model_made_for_17_cues_is_refused(read, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("stapes.model_file.layers.STREAMING_CUES", 17)
        data = encode(random_streaming_model(0, bands=32))
    with pytest.raises(StapesError, match="malformed"):
        read(data)


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (STREAMING, {"settled_steps": 2}, "a live and a settled logit"),
        (random_frugal_model(0), {"settled_steps": 0}, "one logit"),
        (random_frugal_model(0), {"settled_steps": 17}, "0 to 16 steps"),
        (random_frugal_model(0), {"causal": False}, "0 to 0 steps"),
        (random_window_model(0), {"causal": True}, "one frame"),
    ],
)
def test_timing_that_does_not_fit_the_network_is_not_written(model, change, message):
    with pytest.raises(StapesError, match=message):
        encode(replace(model, **change))


def test_unknown_frontends_and_layers_are_errors():
    with pytest.raises(StapesError, match="no frontend"):
        Frontend("thrifty")
    with pytest.raises(StapesError, match="no kind of layer"):
        replace(STREAMING.layers[0], kind="recurrent")


def test_float_weights_keep_both_outputs(tmp_path):
    weights = pytest.importorskip("stapes.model_file.weights")
    frontend, layers = Frontend("frugal", 18, 512, 512), (weights.LayerSpec("pointwise", 2),)
    state = {"layers.0.conv.weight": np.arange(72, dtype=np.float32).reshape(2, 36, 1)}
    path = tmp_path / "weights"
    path.write_bytes(weights.encode_weights(weights.FloatModel(frontend, layers, state, {}, 3)))
    model = weights.load_weights(path)
    assert (model.frontend, model.settled_steps) == (frontend, 3)
    np.testing.assert_array_equal(model.folded()[0].weights.ravel(), np.arange(72))
    assert replace(model, settled_steps=0).folded()[0].weights.tolist() == [[36] * 36]


def test_committed_tables_are_what_the_script_writes():
    for name, text in runpy.run_path(str(RUNTIME / "write_tables.py"))["sources"]().items():
        assert (RUNTIME / "src" / name).read_text() == text
