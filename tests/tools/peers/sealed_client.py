"""A sealed client written from docs/protocol.md, with none of Headwater's code.

Usage: sealed_client.py PORT SERVER-KEY JWKS-FILE. It plays the studio's back end too, and
writes its public keys to JWKS-FILE. It fails unless the server does what the page says.
"""

import base64
import hashlib
import json
import os
import pathlib
import socket
import struct
import sys
import time

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, x25519
from noise.connection import Keypair, NoiseConnection

OUT_OF_BAND = b"\xff\xff\xff\xff"
CONTROL_BIT = 1 << 63
PORT, SERVER_KEY, JWKS_FILE = int(sys.argv[1]), sys.argv[2], pathlib.Path(sys.argv[3])


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def open_socket():
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.connect(("127.0.0.1", PORT))
    udp.settimeout(60)
    return udp


class Refused(Exception):
    pass


class Connection:
    def __init__(self, player, ticket):
        self.udp = open_socket()
        ours = os.urandom(4)
        self.udp.send(
            (OUT_OF_BAND + b"q" + ours + b"0000000000\0HWS1").ljust(65, b"\0")
        )
        reply = self.udp.recv(2048)
        assert len(reply) == 65 and reply[4:5] == b"A" and reply[13:17] == ours
        assert reply[28:33] == b"HWS1\0" and base64url(reply[33:]) == SERVER_KEY
        self.challenge = reply[9:13]

        noise = NoiseConnection.from_name(b"Noise_IK_25519_AESGCM_SHA256")
        noise.set_as_initiator()
        noise.set_prologue(reply)
        noise.set_keypair_from_private_bytes(Keypair.STATIC, player.private_bytes_raw())
        noise.set_keypair_from_public_bytes(Keypair.REMOTE_STATIC, reply[33:])
        noise.start_handshake()
        texts = ["Monty", "sesame", "1", "", ticket]
        login = (
            struct.pack("<iB", 24, 0) + "".join(text + "\0" for text in texts).encode()
        )
        self.udp.send(
            OUT_OF_BAND + b"K" + self.challenge + ours + noise.write_message(login)
        )
        answer = self.udp.recv(2048)
        assert answer[:9] == OUT_OF_BAND + b"S" + ours
        verdict = bytes(noise.read_message(answer[9:]))
        if verdict[0] != 0:
            raise Refused(verdict[1:-1].decode())
        self.id = verdict[1:5]
        self.sending = noise.noise_protocol.cipher_state_encrypt
        self.receiving = noise.noise_protocol.cipher_state_decrypt
        self.counter = self.sequence = 0

    def send(self, contents):
        header = self.id + struct.pack("<Q", self.counter)
        self.sending.set_nonce(self.counter)
        self.counter += 1
        self.udp.send(header + self.sending.encrypt_with_ad(header, contents))

    def receive(self):
        datagram = self.udp.recv(2048)
        assert datagram[:4] == self.id
        (counter,) = struct.unpack_from("<Q", datagram, 4)
        self.receiving.set_nonce(counter)
        return counter, self.receiving.decrypt_with_ad(datagram[:12], datagram[12:])

    def send_packet(self, messages=b""):
        self.sequence += 1
        header = struct.pack("<iiBHB", self.sequence, 0, 0x20, 0, 0)
        self.send(header + self.challenge + messages)

    def await_ack(self):
        for _ in range(100):
            counter, packet = self.receive()
            assert counter < CONTROL_BIT and packet[12:16] == self.challenge
            assert packet[9:11] == bytes(2), "a sealed packet has no checksum"
            if struct.unpack_from("<i", packet, 4) == (self.sequence,):
                return
        raise AssertionError("the packet was never acknowledged")

    def move(self):
        self.udp = open_socket()
        self.send_packet()
        counter, challenge = self.receive()
        assert counter >= CONTROL_BIT and challenge[:5] == OUT_OF_BAND + b"p"
        self.send(OUT_OF_BAND + b"r" + challenge[5:13])

    def leave(self, reason):
        text = reason.encode() + b"\0"
        bits = 1 | int.from_bytes(text, "little") << 6
        self.send_packet(bits.to_bytes(len(text) + 1, "little"))


def refusal(player, ticket):
    try:
        Connection(player, ticket)
    except Refused as refused:
        return str(refused)
    return None


def visit(algorithm, issuer):
    player = x25519.X25519PrivateKey.generate()
    jwk = {
        "crv": "X25519",
        "kty": "OKP",
        "x": base64url(player.public_key().public_bytes_raw()),
    }
    thumbprint = hashlib.sha256(
        json.dumps(jwk, separators=(",", ":")).encode()
    ).digest()

    def ticket(**changes):
        claims = {
            "sub": "monty",
            "aud": SERVER_KEY,
            "exp": int(time.time()) + 600,
            "jti": "1",
        }
        claims["cnf"] = {"jkt": base64url(thumbprint)}
        return jwt.encode(
            claims | changes, issuer, algorithm, headers={"kid": algorithm}
        )

    # The server takes up to a second to notice the file.
    for _ in range(120):
        if refusal(player, ticket(exp=1)) == "The ticket has expired.":
            break
        time.sleep(0.5)
    assert refusal(player, ticket(aud="x")) == "The ticket is for another server."
    thief = x25519.X25519PrivateKey.generate()
    assert refusal(thief, ticket()) == "The ticket belongs to another player."

    connection = Connection(player, ticket())
    connection.send_packet()
    connection.await_ack()
    connection.move()
    connection.await_ack()
    connection.leave(f"Goodbye from {algorithm}")


issuers = {
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
}
keys = [
    jwt.get_algorithm_by_name(name).to_jwk(issuer.public_key(), as_dict=True)
    | {"kid": name}
    for name, issuer in issuers.items()
]
JWKS_FILE.write_text(json.dumps({"keys": keys}))
for name, issuer in issuers.items():
    visit(name, issuer)
