import asyncio
import json
import subprocess
import sys
from importlib.metadata import EntryPoint

import pytest

from jointwatch.errors import InputError
from jointwatch_edge import connectors
from jointwatch_edge.access import Access, NotAllowed
from jointwatch_edge.config import load_config
from jointwatch_edge.connectors.rtde import Rtde
from jointwatch_services.cli import main
from jointwatch_simulator import Fleet, Robot
from jointwatch_simulator.servers.rtde import RtdeServer
from tests.support import free_port

SERVER = "server: {url: 'http://127.0.0.1:8000', token: hunter2}\n"
ROBOT = "robots:\n  - name: a\n    url: rtde://127.0.0.1\n"


def load(folder, text, encoding="utf-8"):
    (folder / "edge.yaml").write_bytes(text.encode(encoding))
    return load_config(folder / "edge.yaml")


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_file_means_what_it_says(tmp_path, monkeypatch, encoding, line_end):
    monkeypatch.setenv("TOKEN", "from-the-environment\n")
    text = """
server:
  url: https://platform.example
  token: ${TOKEN}
robots:
  - &usual
    name: 007
    url: rtde://127.0.0.1
    arm: UR10e
    labels: {line: 3, guarded: no, version: 1.10, since: 2026-01-01, on: true, hall: Süd, price: '$${X}'}
    options: {rate_hz: 5e2}
  - <<: *usual
    name: b
    streams:
      tool: {url: "rtde://[::1]:30005"}
"""
    config = load(tmp_path, text.replace("\n", line_end), encoding)
    first, second = config.robots
    assert config.settings.server.token.get_secret_value() == "from-the-environment"
    assert (first.name, first.arm.name, config.data_dir) == ("007", "ur10e", tmp_path / "jointwatch-edge")
    assert list(first.labels.values()) == ["3", "no", "1.10", "2026-01-01", "true", "Süd", "${X}"]
    assert list(first.labels)[4] == "on"
    assert set(second.streams) == {"controller", "tool"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no settings"),
        ("\0\1\2", "is not YAML text"),
        ("[" * 5000, "is not YAML text"),
        (ROBOT, "line 1: server: is missing"),
        (SERVER + "robots:\n\t- name: a", "line 3: .*indent with spaces"),
        (SERVER + ROBOT + ROBOT, "line 5: `robots` is given twice"),
        (SERVER + "robot: []", r"line 2: robot: not a setting here \(did you mean `robots`\?\)"),
        (SERVER + "robots: {name: a}", "line 2: robots: should be a list"),
        (SERVER + ROBOT + "    options:\n      ratehz: 5", "line 6: robots.options.ratehz: .*`rate_hz`"),
        (SERVER + ROBOT + "    options: {rate_hz: 900}", "line 5: robots.options.rate_hz: .* 500"),
        (SERVER + ROBOT + "    options: {ranges: {x: [2, 1]}}", "lower limit first"),
        (SERVER + ROBOT + "    options: {rename: {x: {to: current.1, unit: kg}}}", "not a unit of current.1"),
        (SERVER + ROBOT + "    arm: ur11", "line 5: robots.arm: there is no arm called 'ur11'"),
        (SERVER + ROBOT + "  - {name: a, url: 'rtde://127.0.0.2'}", "line 5: robots.name: two robots are called a"),
        (SERVER + "robots: [{name: cell 1, url: 'rtde://127.0.0.1'}]", "robots.name: use up to 63 letters"),
        (SERVER + "robots: [{name: a}]", "a needs a `url`"),
        (SERVER + "robots: [{name: a, url: 127.0.0.1}]", "names no known protocol .*rtde"),
        (SERVER + "robots: [{name: a, url: 'rtde://'}]", "lacks a host"),
        (SERVER + "robots: [{name: a, url: 'rtde://me:hunter2@h:x'}]", "port is malformed"),
        (SERVER + "robots: [{name: a, url: 'rtde://me:hunter2@h'}]", "as options, not in the URL"),
        (SERVER + "robots: [{name: a, url: 'file:gone.csv'}]", "there is no file .*gone.csv"),
        (SERVER + "allow: [192.168.1.*]", "line 2: allow: .* is no address"),
        ("server: {url: 'http://platform.example', token: hunter2}", "unencrypted: use https://"),
        ("server: {url: 'http://localhost', token: hunter2, proxy: 'http://me:hunter2@proxy.example'}", "unencrypted"),
        ("server: {url: platform.example, token: hunter2}", "server.url: write it like https://"),
        ("server: {url: 'https://x.example', token: '${NOT_SET}'}", "the variable NOT_SET is not set"),
        ("server: {url: 'https://x.example', token: Bearer hunter2}", "a token is one word"),
        ("server: {url: 'https://x.example', token: a, kafka: 'kafka://me:hunter2@'}", "server.kafka: a Kafka URL"),
    ],
)
def test_a_mistake_is_named_with_its_line_and_no_secret(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as raised:
        load(tmp_path, text)
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


def test_cleartext_beyond_loopback_can_be_asked_for(tmp_path):
    config = load(tmp_path, "server: {url: 'http://platform.example', token: a, allow_cleartext: true}")
    assert config.settings.server.url == "http://platform.example"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("server: {url: 'http://127.0.0.1:1'}", "needs `server.enrolment_token`"),
        ("server: {url: 'https://127.0.0.1:1', token: a, ca: edge.yaml}", "holds no certificate"),
    ],
)
def test_the_command_gives_one_line_and_status_2(tmp_path, capsys, text, message):
    if text:
        (tmp_path / "edge.yaml").write_text(text)
    assert main(["edge", str(tmp_path / "edge.yaml"), "--check"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("allow", "host", "address"),
    [
        ([], "127.0.0.1", None),
        (["127.0.0.0/30"], "127.0.0.2", "127.0.0.2"),
        (["127.0.0.0/30"], "127.0.0.4", None),
        (["127.0.0.1:30004"], "localhost", "127.0.0.1"),
        (["127.0.0.1:502"], "127.0.0.1", None),
        (["LocalHost"], "localhost", "127.0.0.1"),
        (["localhost"], "127.0.0.1", None),
        (["[::1]:30004"], "::1", "::1"),
        (["::1"], "127.0.0.1", None),
    ],
)
def test_the_allow_list_judges_the_address_that_would_be_used(tmp_path, allow, host, address):
    resolving = Access(tmp_path, allow).resolve(host, 30004)
    if address:
        assert asyncio.run(resolving) == address
    else:
        with pytest.raises(NotAllowed):
            asyncio.run(resolving)


def test_the_server_can_name_files_only_in_allowed_folders(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for path in (logs / "a.csv", tmp_path / "private"):
        path.touch()
    (logs / "link").symlink_to(tmp_path / "private")
    access = Access(tmp_path, [str(logs)])
    assert access.file(logs / "a.csv") == logs / "a.csv"
    for path in (tmp_path / "private", logs / ".." / "private", logs / "link", tmp_path / "absent"):
        with pytest.raises(NotAllowed):
            access.file(path)


def test_another_distribution_adds_a_connector_by_entry_point(monkeypatch):
    point = EntryPoint("acme", "jointwatch_edge.connectors.rtde:Rtde", "jointwatch.connectors")
    monkeypatch.setattr(connectors, "entry_points", lambda group: [point] * (group == point.group))
    monkeypatch.setattr(connectors, "_locations", connectors._locations.__wrapped__)
    assert connectors.find_connector("acme://127.0.0.1:1") is Rtde


def test_the_agent_imports_neither_torch_nor_the_server_nor_unused_protocols():
    code = (
        "import sys, jointwatch_edge.cli, jointwatch_edge.agent, jointwatch_edge.connectors.rtde; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "jointwatch_edge.agent" in loaded
    assert not loaded & {"torch", "jointwatch_services", "fastapi", "sqlalchemy", "asyncua", "paho", "polars", "kafka"}


def test_probe_lists_the_signals_and_writes_a_file_that_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JOINTWATCH_ENROLMENT_TOKEN", "token")
    with Fleet({"arm": Robot(rate_hz=250)}) as fleet:
        url = fleet.serve("arm", RtdeServer()).url
        assert main(["edge", "probe", url, "--option", "rate_hz=250", "--arm", "ur10e"]) == 0
        written, shown = (tmp_path / "edge.yaml").read_text(), capsys.readouterr().out
        assert main(["edge", "probe", url, "--name", "second"]) == 0
    assert "e-Series controller, software 5.15.2: 38 signals at 250 Hz" in shown
    assert ["current.1", "actual_current_0"] in [line.split()[:2] for line in shown.splitlines()]
    (robot,) = load_config(tmp_path / "edge.yaml").robots
    assert (robot.arm.name, robot.streams["controller"].options) == ("ur10e", {"rate_hz": 250})
    assert (tmp_path / "edge.yaml").read_text() == written
    assert "- name: second" in capsys.readouterr().out


def test_probe_reads_a_recording_and_can_answer_in_json(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my log.csv").write_text("time,load\n0,0\n0.5,90\n1,250\n")
    assert (
        main(["edge", "probe", "file:my log.csv", "--json", "--option", "rename={load: {to: current.1, unit: mA}}"])
        == 0
    )
    signals = json.loads(capsys.readouterr().out)["signals"]
    assert signals == [{"source": "load", "channel": "current.1", "unit": "A", "value": 0.25}]


def test_probing_where_nothing_listens_says_so_and_writes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["edge", "probe", f"rtde://127.0.0.1:{free_port()}"]) == 2
    assert capsys.readouterr().err.endswith(": connection refused\n")
    assert not list(tmp_path.iterdir())
