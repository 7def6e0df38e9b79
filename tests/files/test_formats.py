import datetime
import shutil

import polars as pl
import pytest
import xlsxwriter

from jointwatch.errors import InputError
from jointwatch.files import ReadOptions, read_file
from jointwatch.vendors import UR_JOINTS
from tests.files.recordings import START_NS, assert_holds, joint_states, motion, read, write_bag

FRAME = motion()
NAMES = ["joint_1", "joint_2", "joint_3"]
UR_NAMES = [f"{name}_joint" for name in UR_JOINTS]
AS_TORQUE = FRAME.rename(lambda name: name.replace("current", "torque"))
DATED = FRAME.with_columns(((pl.col("time") * 1e9).round().cast(pl.Int64) + START_NS).cast(pl.Datetime("ns")))


def write_book(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss.000"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return path


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        DATED,
        DATED.with_columns(pl.col("time").dt.time()),
        FRAME.cast(pl.String).select(pl.all().str.replace(".", ",", literal=True)),
    ],
    ids=["numbers", "dates", "times of day", "numbers as text"],
)
def test_a_workbook_is_read_past_its_cover_title_and_blank_rows(tmp_path, frame):
    rows = [["Axis log"], [], frame.columns, *frame.rows()[:9], [], *frame.rows()[9:]]
    recording = read_file(write_book(tmp_path / "log.xlsx", cover=[["Rate", 100], ["Cell", 4]], data=rows))
    assert_holds(recording, FRAME)
    assert recording.dropped_rows == 0


def test_two_sheets_of_data_need_a_choice(tmp_path):
    rows = [FRAME.columns, *FRAME.rows()]
    path = write_book(tmp_path / "log.xlsx", monday=rows, tuesday=rows[:-1])
    with pytest.raises(InputError, match="monday, tuesday: choose one with --sheet"):
        read_file(path)
    assert len(read_file(path, ReadOptions(sheet="tuesday")).table) == 59


def test_a_workbooks_message_gives_the_sheets_row_number(tmp_path):
    rows = [["time", "q1"], [datetime.time(1), "low"], [datetime.time(2), "high"], [datetime.time(3), "low"]]
    with pytest.raises(InputError, match="row 3: 'low' under 'q1'"):
        read_file(write_book(tmp_path / "log.xlsx", data=rows))


def test_a_stray_cell_in_the_far_corner_is_refused_before_it_exhausts_memory(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "time")
        sheet.write("XFD1048576", "x")
    with pytest.raises(InputError, match="reaches to cell XFD1048576"):
        read_file(tmp_path / "log.xlsx")


def test_parquet_with_zoned_times_and_lists_is_known_by_its_content(tmp_path):
    lists = {name: pl.concat_list(f"^{name}.*$") for name in ("position", "velocity", "current")}
    zoned = pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    DATED.select(zoned, **lists, program=pl.lit("weld")).write_parquet(tmp_path / "log [1].dat")
    recording = read_file(tmp_path / "log [1].dat")
    assert_holds(recording, FRAME)
    assert recording.table.times[0] == START_NS


@pytest.mark.parametrize("storage", ["ros1", "sqlite3", "mcap"])
def test_bags_are_read_by_their_stamps_as_a_folder_or_a_file_of_any_name(tmp_path, storage):
    bag = write_bag(tmp_path / "run.bag", joint_states(FRAME, NAMES), storage)
    single = shutil.copy(bag if bag.is_file() else next(bag.glob("run*")), tmp_path / "upload")
    for recording in (read_file(bag), read_file(single)):
        assert_holds(recording, AS_TORQUE)
        assert recording.table.times[0] == START_NS
    assert read_file(bag).epoch == read_file(single).epoch


def test_joints_are_matched_by_name_in_each_message_and_a_grippers_messages_are_left_out(tmp_path):
    def messages():
        for count, (topic, stamp, names, *fields) in enumerate(joint_states(FRAME, NAMES)):
            step = -1 if count % 3 else 1
            yield topic, stamp, names[::step], *(field[::step] for field in fields)
            yield topic, stamp + 1_000, ["finger_joint"], [0.02], [], []

    recording = read_file(write_bag(tmp_path / "run.bag", messages()))
    assert_holds(recording, AS_TORQUE)
    assert recording.dropped_rows == 0


def test_a_bag_with_no_stamps_uses_the_time_of_recording(tmp_path):
    unstamped = ((topic, 0, *rest) for topic, _, *rest in joint_states(FRAME, NAMES))
    recording = read_file(write_bag(tmp_path / "run.bag", unstamped))
    assert_holds(recording, AS_TORQUE)
    assert recording.utc


def test_universal_robots_effort_under_ros_1_is_current_unless_declared_or_too_large(tmp_path):
    frame, names = motion(joints=6), UR_NAMES
    bag = write_bag(tmp_path / "real.bag", joint_states(frame, names))
    assert_holds(read_file(bag), frame)
    assert "torque.1" in read_file(bag, ReadOptions(units={"effort": "Nm"})).table.channels
    simulated = write_bag(tmp_path / "model.bag", joint_states(frame.with_columns(pl.col("current.2") * 30), names))
    assert "torque.1" in read_file(simulated).table.channels


@pytest.mark.parametrize(
    ("storage", "start_ns"), [("mcap", START_NS), ("mcap", 5 * 10**9), ("ros1", 5 * 10**9)], ids=["new", "sim", "sim 1"]
)
def test_universal_robots_effort_that_may_be_torque_must_be_declared(tmp_path, storage, start_ns):
    frame = motion(joints=6)
    bag = write_bag(tmp_path / "run.bag", joint_states(frame, UR_NAMES, start_ns=start_ns), storage)
    with pytest.raises(InputError, match=r"current or torque.* --units effort=A .* --units effort=Nm"):
        read_file(bag)
    assert_holds(read_file(bag, ReadOptions(units={"effort": "A"})), frame)
    assert "torque.1" in read_file(bag, ReadOptions(units={"effort": "Nm"})).table.channels


def test_universal_robots_effort_needs_no_unit_if_older_than_drivers_of_torque_or_all_zero(tmp_path):
    frame = motion(joints=6)
    old = joint_states(frame, UR_NAMES, start_ns=1_700_000_000 * 10**9)
    assert_holds(read_file(write_bag(tmp_path / "old.bag", old, "mcap")), frame)
    idle = frame.with_columns(pl.col("^current.*$") * 0)
    assert_holds(read_file(write_bag(tmp_path / "idle.bag", joint_states(idle, UR_NAMES), "mcap")), idle)


def test_an_export_of_universal_robots_effort_goes_by_its_stamps_too(tmp_path):
    frame = motion(joints=6)
    fields = [f"{name}/{field}" for field in ("position", "velocity", "effort") for name in UR_NAMES]
    export = frame.rename(dict(zip(frame.columns, ["header/stamp", *fields], strict=True)))
    assert_holds(read(tmp_path, export.with_columns(pl.col("header/stamp") + 1_700_000_000)), frame)
    with pytest.raises(InputError, match="current or torque"):
        read(tmp_path, export.with_columns(pl.col("header/stamp") + START_NS // 10**9))


def test_unknown_joint_names_and_rival_topics_ask(tmp_path):
    names = ["pan", "lift", "fold"]
    bag = write_bag(tmp_path / "run.bag", [*joint_states(FRAME, names, "/left"), *joint_states(FRAME, names, "/right")])
    with pytest.raises(InputError, match="/left, /right: choose one with --topic"):
        read_file(bag)
    with pytest.raises(InputError, match=r"\(pan, lift, fold\) .* --joints"):
        read_file(bag, ReadOptions(topic="left"))
    assert_holds(read_file(bag, ReadOptions(topic="left", joints="pan,lift,fold")), AS_TORQUE)


def test_rostopics_export_follows_its_name_columns(tmp_path):
    stamps = DATED["time"].dt.epoch("ns")
    columns = {"%time": stamps + 300_000, "field.header.stamp": stamps}
    for field, ours in (("name", None), ("position", "position"), ("velocity", "velocity"), ("effort", "current")):
        for slot, joint in enumerate((3, 2, 1)):
            columns[f"field.{field}{slot}"] = FRAME[f"{ours}.{joint}"] if ours else f"joint_{joint}"
    recording = read(tmp_path, pl.DataFrame(columns), units={"effort": "A"})
    assert_holds(recording, FRAME)
    assert recording.table.times[0] == START_NS


@pytest.mark.parametrize("kind", ["parquet", "xlsx", "ros1", "sqlite3", "mcap"])
def test_a_file_that_was_cut_off_is_refused_in_one_line(tmp_path, kind):
    path = tmp_path / "whole.bag"
    if kind in ("parquet", "xlsx"):
        (FRAME.write_parquet if kind == "parquet" else FRAME.write_excel)(path)
    elif write_bag(path, joint_states(FRAME, NAMES), kind).is_dir():
        path = next(path.glob("whole*"))
    with pytest.raises(InputError, match=r"^[^\n]*(damaged|not a workbook)[^\n]*$"):
        read(tmp_path, path.read_bytes()[: path.stat().st_size // 2])
