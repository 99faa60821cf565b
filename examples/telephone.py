"""Answer a telephone's media stream over a local WebSocket, and stop when the caller speaks.

    pip install websockets
    python examples/telephone.py --port 8765

The messages are those of Twilio's Media Streams: JSON, with 8 kHz mu-law in base64. The agent
only says the caller's words back, so put yours in ``answer``. It checks nobody's identity, and so
listens on this machine alone: put a proxy that does in front of it.
"""

import argparse
import asyncio
import json
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator
from contextlib import suppress

import av
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

import stapes

RATE = 8000
SETTINGS = {"ignore_below_db": 25, "min_silence_seconds": 0.5}


async def answer(utterance: stapes.Utterance) -> bytes:
    """The reply, as mu-law. This is cancelled if the caller speaks again before it returns."""
    frame = av.AudioFrame.from_ndarray(utterance.audio[None], "s16", "mono")
    encoder = av.CodecContext.create("pcm_mulaw", "w")
    encoder.sample_rate = frame.sample_rate = RATE
    encoder.layout, encoder.format = "mono", "s16"
    return b"".join(map(bytes, encoder.encode(frame)))


class Call:
    def __init__(self, socket: ServerConnection) -> None:
        self.socket = socket
        self.stream_id = ""
        self.replying: asyncio.Task[None] | None = None
        self.playing: str | None = None
        """The mark after the reply that the line is playing. It comes back when that is over."""

    async def run(self) -> None:
        try:
            async for utterance in stapes.utterances(
                self.audio(), sample_rate=RATE, encoding="mulaw", on_start=self.barge_in, **SETTINGS
            ):
                print(f"heard {utterance.start:.2f} to {utterance.end:.2f} s", flush=True)
                self.drop_reply()
                self.replying = asyncio.create_task(self.reply(utterance))
        except (KeyError, TypeError, ValueError):
            await self.socket.close(CloseCode.INVALID_DATA, "not a mu-law media stream")
        finally:
            self.drop_reply()

    async def audio(self) -> AsyncIterator[bytes | stapes.Gap]:
        """The caller's packets, with a gap wherever their timestamps show that some were lost."""
        expected = 0
        with suppress(ConnectionClosed):
            async for text in self.socket:
                message = json.loads(text)
                match message["event"]:
                    case "start":
                        self.stream_id = message["streamSid"]
                    case "mark" if message["mark"]["name"] == self.playing:
                        self.playing = None
                    case "stop":
                        return
                    case "media" if message["media"]["track"] == "inbound":
                        first = int(message["media"]["timestamp"]) * RATE // 1000
                        packet = b64decode(message["media"]["payload"], validate=True)
                        if first > expected:
                            yield stapes.Gap((first - expected) / RATE)
                        # Of a packet that is late or repeated, only what is new counts.
                        yield packet[max(expected - first, 0) :]
                        expected = max(expected, first + len(packet))

    async def barge_in(self, seconds: float) -> None:
        self.drop_reply()
        if self.playing:
            print(f"interrupted at {seconds:.2f} s", flush=True)
            self.playing = None
            await self.send("clear")

    def drop_reply(self) -> None:
        if self.replying:
            self.replying.cancel()

    async def reply(self, utterance: stapes.Utterance) -> None:
        audio = await answer(utterance)
        self.playing = mark = f"reply at {utterance.end:.2f}"
        await self.send("media", media={"payload": b64encode(audio).decode()})
        await self.send("mark", mark={"name": mark})

    async def send(self, event: str, **body: object) -> None:
        with suppress(ConnectionClosed):
            await self.socket.send(json.dumps({"event": event, "streamSid": self.stream_id} | body))


async def main(port: int) -> None:
    # A browser sends an origin, so this keeps web pages from calling.
    async with serve(
        lambda socket: Call(socket).run(), "127.0.0.1", port, origins=[None]
    ) as server:
        host, port = next(iter(server.sockets)).getsockname()
        print(f"listening on ws://{host}:{port}", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=8765, help="0 takes a free one")
    with suppress(KeyboardInterrupt):
        asyncio.run(main(parser.parse_args().port))
