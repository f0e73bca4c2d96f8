import socket

import pytest

from tests.reviewing.forest import ask, name_of, own
from woodnote.errors import WoodnoteError
from woodnote.reviewing.server import listen

FOREIGN = [
    {"Host": "other.example:8765"},
    {"Host": "127.0.0.1.other.example"},
    {"Host": "localhost:8765@other.example"},
    {"Origin": "http://other.example"},
    {"Origin": "http://127.0.0.1:9000"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
    {"Referer": "http://127.0.0.1:87650/page"},
]


def test_other_pages_and_host_names_can_neither_listen_nor_label(client):
    window = name_of(ask(client, "highest")[0])
    decision = window | {"states": {"birds": "absent"}, "reviewer": "someone"}
    for headers in FOREIGN:
        assert client.get("/", headers=headers).status_code == 403, headers
        assert client.get("/api/audio", params=window, headers=headers).status_code == 403, headers
        assert client.post("/api/decisions", json=decision, headers=headers).status_code == 403, headers
    assert own(client, window, "someone") == {}


def test_the_own_page_is_served_by_either_name_and_cannot_be_framed(client):
    for host in ("127.0.0.1:8765", "localhost:8765"):
        own = {"Host": host, "Origin": f"http://{host}", "Referer": f"http://{host}/"}
        response = client.get("/", headers=own | {"Sec-Fetch-Site": "same-origin"})
        assert response.status_code == 200
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_only_analysed_windows_are_served(client, tmp_path):
    window = name_of(ask(client, "highest")[0])
    path = str(tmp_path / "cards" / "oak" / "a.wav")
    for wrong in ({"recording": path}, {"recording": "oak/a.wav"}, {"start_s": 600}, {"start_s": "nan"}):
        assert client.get("/api/audio", params=window | wrong).status_code == 404
    assert client.get("/assets/..%2Fapp.py").status_code == 404


def test_it_listens_on_loopback_and_says_when_the_port_is_taken():
    with listen(0) as first:
        host, port = first.getsockname()
        assert (first.family, host) == (socket.AF_INET, "127.0.0.1")
        with pytest.raises(WoodnoteError, match="`port="):
            listen(port)
