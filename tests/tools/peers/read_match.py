"""Reads a recording (FILE) or a second of a feed (PORT PASSWORD), as docs/recordings.md describes them.

Prints the map, the chat, and where each player is in the last frame, as JSON.
"""

import hashlib
import io
import json
import os
import socket
import struct
import sys
import zlib

from noise.connection import Keypair, NoiseConnection

LABEL = b"Headwater feed 1"
NUMBER, PAIR, TEXT, BYTES, HANDLE = range(5)
FIRST_WORDS = [(PAIR, 32), (NUMBER, 8), (PAIR, 16), (NUMBER, 16)]
FEED_FRAMES = 16


class Feed:
    def __init__(self, port, password):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.incoming = self.socket.makefile("rb")
        self.noise = NoiseConnection.from_name(b"Noise_XXpsk3_25519_AESGCM_SHA256")
        self.noise.set_as_initiator()
        self.noise.set_prologue(LABEL)
        self.noise.set_keypair_from_private_bytes(Keypair.STATIC, os.urandom(32))
        self.noise.set_psks(
            hashlib.pbkdf2_hmac("sha256", password.encode(), LABEL, 100_000)
        )
        self.noise.start_handshake()
        self.send(self.noise.write_message())
        self.noise.read_message(self.receive())
        self.send(self.noise.write_message())
        self.opened = b""

    def send(self, message):
        self.socket.sendall(struct.pack("<H", len(message)) + message)

    def receive(self):
        return self.incoming.read(*struct.unpack("<H", self.incoming.read(2)))

    def read(self, count):
        while len(self.opened) < count:
            self.opened += self.noise.decrypt(self.receive())
        taken, self.opened = self.opened[:count], self.opened[count:]
        return taken


class Body(io.BytesIO):
    def fixed(self, layout):
        return struct.unpack("<" + layout, self.read(struct.calcsize("<" + layout)))

    def varint(self):
        (byte,) = self.fixed("B")
        return byte if byte < 0x80 else byte - 0x80 + (self.varint() << 7)

    def varints(self, count):
        return [self.varint() for _ in range(count)]

    def text(self):
        return b"".join(iter(lambda: self.read(1), b"\0")).decode()

    def bits(self):
        return self.read((self.varint() + 7) // 8)


def read_level(body):
    name = body.text()
    body.read(16)
    body.text()
    body.fixed("QIH")
    body.varints(2)
    body.fixed("6f")
    classes = [None]
    for _ in range(body.varint()):
        body.text()
        body.varints(3)
        words = list(FIRST_WORDS)
        for _ in range(body.varint()):
            body.text()
            kind, size, owner_only = (
                body.fixed("B")[0],
                body.varint(),
                body.fixed("B")[0],
            )
            if not owner_only:
                words.append((PAIR, 32) if kind == HANDLE else (kind, size))
        classes.append(words)
    body.bits()
    body.bits()
    return name, classes


def read_entities(body, classes, before):
    entities, index = {}, 0
    for _ in range(body.varint()):
        head = body.varint()
        index += head // 4
        if head & 1:
            _, class_id = body.varints(2)
            name, words = None, [(0, 0)] * len(classes[class_id])
        else:
            class_id, name, words = before[index]
        if head & 2:
            body.fixed("HIB")
            name = body.text()
        words = list(words)
        changed = int.from_bytes(body.read((len(words) + 7) // 8), "little")
        for place, (kind, size) in enumerate(classes[class_id]):
            if not changed >> place & 1:
                continue
            if kind in (TEXT, BYTES):
                words[place] = body.read(body.varint())
                continue
            steps = [
                (z >> 1) ^ -(z & 1) for z in body.varints(2 if kind == PAIR else 1)
            ]
            words[place] = [
                (old + step) % (1 << size) for old, step in zip(words[place], steps)
            ]
        entities[index] = (class_id, name, words)
        index += 1
    return entities


def read_chat(body):
    for _ in range(body.varint()):
        body.varints(6)
        topic = body.fixed("B")[0]
        body.read([0, 0, 16, 12][topic])
        body.varints([0, 2, 0, 2][topic])
        kind = body.fixed("B")[0]
        body.varints([1, 0, 2, 2, 0][kind])
        body.read([0, 1, 1, 0, 0][kind])
        payload = body.bits()
        if kind == 2:
            yield payload.decode().split("\0")


def main():
    is_feed = len(sys.argv) == 3
    source = Feed(int(sys.argv[1]), sys.argv[2]) if is_feed else open(sys.argv[1], "rb")
    assert source.read(12) == b"HWMATCH\0\1\0\0\0"
    entities, chat, frames, last_tick = {}, [], 0, None
    while not (is_feed and frames == FEED_FRAMES):
        head = source.read(16)
        kind, players, tick, length, checksum = struct.unpack("<cxHIII", head)
        packed = source.read(length)
        assert zlib.crc32(head[:12] + packed) == checksum
        body = Body(zlib.decompress(packed, -15))
        if kind == b"E":
            break
        if kind == b"L":
            name, classes = read_level(body)
        else:
            assert kind == b"K" or body.fixed("I") == (last_tick,)
            entities = read_entities(body, classes, entities if kind == b"D" else {})
            assert players == sum(class_id == 1 for class_id, _, _ in entities.values())
            chat.extend(read_chat(body))
            frames, last_tick = frames + 1, tick
        assert body.read() == b""

    places = {
        who: [step / 32 - 16384 for step in [*words[4], words[5][0]]]
        for _, who, words in entities.values()
        if who
    }
    print(json.dumps({"map": name, "chat": chat, "players": places}))


main()
