"""Reads a Headwater server with other people's Python clients, and prints the result as JSON.

Usage: read_with_python.py a2s PORT | rcon PORT PASSWORD COMMAND... | metrics PORT
"""

import json
import sys
from dataclasses import asdict
from http.client import HTTPConnection

import a2s
from prometheus_client.openmetrics import parser as openmetrics
from prometheus_client.parser import text_string_to_metric_families
from rcon.source import Client

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 30.0
LOGIN_ATTEMPTS = 10


def read_a2s(port: int) -> object:
    address = (HOST, port)
    return {
        "info": asdict(a2s.info(address, TIMEOUT_SECONDS)),
        "players": [asdict(player) for player in a2s.players(address, TIMEOUT_SECONDS)],
        "rules": a2s.rules(address, TIMEOUT_SECONDS),
    }


def log_in(port: int, password: str) -> Client:
    # This client loses the login result if it is kept off the CPU until both frames are there.
    for _ in range(LOGIN_ATTEMPTS):
        client = Client(HOST, port, timeout=2.0, passwd=password)
        try:
            client.connect(login=True)
        except TimeoutError:
            client.close()
        else:
            client.timeout = TIMEOUT_SECONDS
            return client
    raise TimeoutError("no login was answered")


def read_rcon(port: int, password: str, *commands: str) -> object:
    client = log_in(port, password)
    return [client.run(command) for command in commands]


def read_metrics(port: int) -> object:
    connection = HTTPConnection(HOST, port, timeout=TIMEOUT_SECONDS)
    connection.request(
        "GET", "/metrics", headers={"Accept": "application/openmetrics-text"}
    )
    response = connection.getresponse()
    # As Prometheus does, choose the parser by what the server says that it sent.
    is_openmetrics = "openmetrics" in response.getheader("Content-Type", "")
    parse = (
        openmetrics.text_string_to_metric_families
        if is_openmetrics
        else text_string_to_metric_families
    )
    totals: dict[str, float] = {}
    for family in parse(response.read().decode()):
        for sample in family.samples:
            totals[sample.name] = totals.get(sample.name, 0) + sample.value
    return totals


if __name__ == "__main__":
    tool, port, *arguments = sys.argv[1:]
    read = {"a2s": read_a2s, "rcon": read_rcon, "metrics": read_metrics}[tool]
    json.dump(read(int(port), *arguments), sys.stdout)
