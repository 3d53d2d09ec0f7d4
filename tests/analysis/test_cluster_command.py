import csv
import json
import re
import shlex
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from scenes import among_outliers, corner_depth, misclassified, patch, random_scene

import cbic_analysis as ca
from cbic_tools.cli import main
from cbic_tools.errors import UsageError
from cbic_tools.points.tables import read_table

PAGE = Path(__file__).parents[2] / "docs" / "clustering.md"
POINTS = [[1.5, -2.25], [3.125, 4], [0.005, 6.5], [7, 8.75]]


@pytest.fixture
def cluster(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(words, status=0):
        assert main(["cluster", *shlex.split(words)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


@pytest.fixture
def lines(random, tmp_path):
    points, _ = random_scene(random, shapes=3)
    np.savetxt(tmp_path / "points.csv", points, delimiter=",", header="x,y", comments="")
    return points


def table(row="{x},{y}", before="", end="\n", after="", decimal="."):
    rows = [row.format(k=k, x=x, y=y).replace(".", decimal) for k, (x, y) in enumerate(POINTS)]
    return before + end.join(rows) + after


def write_ply(path, points, layout="binary_little_endian"):
    fields = "".join(f"property double {name}\n" for name in "xyz")
    header = f"ply\nformat {layout} 1.0\nelement vertex {len(points)}\n{fields}end_header\n"
    text = "".join(f"{x} {y} {z}\n" for x, y, z in points).encode()
    body = points.astype(">f8" if "big" in layout else "<f8").tobytes()
    path.write_bytes(header.encode() + (text if layout == "ascii" else body))


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(before="x,y\r\n", end="\r\n", after="\r\n"),
        table(before="\ufeff"),
        table(before="\ufeffX (µm),Y (µm)\n"),
        table(before="Run 12, taken 2024-05-01\n\neast,north\n"),
        table(before="Scan 7,,\nx,y,\n", row="{x},{y},", after="\n,,\n,,\n"),
        table(before="sep=;\nx;y\n", row="{x};{y}", decimal=","),
        table(
            before="Messung vom 1.2.2024, Probe 3\n", row="{x};{y}", decimal=",", end="\n;\n"
        ),
        table(row="{x}\t{y}", decimal=","),
        table(row='"{x}","{y}"', decimal=","),
        table(row="  {x}   {y} ", before="# x y\n"),
        table(row="{x} {y}", decimal=","),
        table(row="{x}, {y}", end="\n\n"),
        table(end="\r"),
        table(before="0,1\n"),
        table(before=",0,1\n", row="{k},{x},{y}"),
        table(before='"","a","b"\n', row='"{k}",{x},{y}'),
        table(before="id,a,b,note\n", row="{k},{x},{y},two words"),
        table(before="x,x_error,y,y_error\n", row="{x},0.1,{y},0.2"),
        table(before="label,y,x\n", row="{k},{y},{x}"),
        table(row="point {k},{x},{y}", end="\n# a remark, 3\n"),
    ],
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, newline="")
    assert read_table(tmp_path / "t.csv")[0].tolist() == POINTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows of numbers"),
        (b"x,y\n", "no rows of numbers"),
        (table().encode("utf-16"), "not UTF-8"),
        (b"1,2\n3,n/a\n5,6\n", "line 2, column 2: 'n/a'"),
        (b"1,2\n3,nan\n5,6\n", "line 2, column 2: 'nan'"),
        (b"x,y\n1.5,\n3,4\n5,6\n", "line 2 has 1 values"),
        (b"x,y\n,1.5\n3,4\n5,6\n", "line 2, column 1"),
        (b"x,y\nn/a,1.5\n3,4\n5,6\n", "line 2, column 1"),
        (b"1,2\n3,4\n5,6,7\n8,9\n", "line 3 has 3 values"),
        (b"1,2\n3,4\nTotal,6\n", "line 3, column 1: 'Total'"),
        (b"1,5;2.5\n3,5;4.5\n", "both commas and points"),
        (b"1.5\t2.5\n" * 300 + b"1,234\t2.5\n", "line 301: its numbers have both"),
        (b"1,234\t987\n2,500\t12\n", "thousands or decimals"),
        (b'1,2\n3,"' + b"4" * 200_000, "not a table"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_doubtful_table_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        read_table(tmp_path / "t.csv")


def test_labels_and_shapes_are_written_in_each_format(cluster, lines):
    expected = ca.StructureFinder().fit(lines)
    assert "300 points (x, y): 3 clusters" in cluster("points.csv -o out.csv --plot out.png")
    assert np.array_equal(
        np.loadtxt("out.csv", delimiter=",", skiprows=1), np.c_[lines, expected.labels_]
    )
    shapes = list(csv.DictReader(Path("out.shapes.csv").read_text().splitlines()))
    assert [float(row["noise"]) for row in shapes] == [s.noise for s in expected.shapes_]
    assert imagecodecs.imread("out.png").std() > 0
    cluster("out.csv -o out.json")
    saved = json.loads(Path("out.json").read_text())
    assert saved["labels"] == expected.labels_.tolist()
    assert repr([ca.Shape(**fields) for fields in saved["shapes"]]) == repr(expected.shapes_)


@pytest.mark.parametrize("layout", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_a_cloud_gives_its_planes(cluster, random, layout):
    points, _ = random_scene(random, "plane", shapes=2, each=200)
    write_ply(Path("cloud.ply"), points, layout)
    assert cluster("cloud.ply -o labels.npy").count("plane of") == 2
    assert np.array_equal(
        np.load("labels.npy"), ca.StructureFinder("plane").fit_predict(points)
    )
    Path("cloud.ply").write_bytes(Path("cloud.ply").read_bytes()[:-200])
    assert "cloud.ply: " in cluster("cloud.ply", status=1)


def test_a_depth_frame_gives_a_label_for_each_pixel(cluster):
    depth, truth, intrinsics = corner_depth()
    depth[:5] = 0
    imagecodecs.imwrite("depth.png", depth)
    assert "--intrinsics" in cluster("depth.png", status=1)
    cluster(
        f"depth.png --intrinsics {','.join(map(str, intrinsics))} -o labels.npy --plot p.svg"
    )
    labels = np.load("labels.npy")
    assert set(labels[:5].flat) == {-1}
    assert misclassified(truth[5:].ravel(), labels[5:].ravel()) < 0.03


@pytest.mark.parametrize("method", ca.METHODS)
def test_every_method_is_served(cluster, random, method):
    np.save("p.npy", random.uniform(-1, 1, (60, 4)))
    cluster(f"p.npy --method {method} -o out.json --plot out.png")
    assert len(json.loads(Path("out.json").read_text())["labels"]) == 60


def test_options_reach_the_method(cluster, random):
    parts = [patch(random, 40, [0, x, x], [], 0.02) for x in (-0.6, 0, 0.6)]
    np.save("p.npy", among_outliers(random, parts)[0])
    assert cluster("p.npy --columns 2").count("point of 40") == 3
    assert cluster("p.npy -m rra --shapes point --set lam=1").count("point of") == 1
    assert "2 clusters" in cluster("p.npy -m bregman-kmeans -k 2")
    assert "2 clusters" in cluster("p.npy -m rra --shapes point,line --set omega=1,9 -k 2")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("points.csv --shapes plane", "needs points of at least 3"),
        ("points.csv --set lam=3", "no parameter 'lam'"),
        ("points.csv --columns x,height", "no column is named 'height'"),
        ("points.csv --columns 1,3", "no column 3"),
        ("points.csv -o points.csv --force", "is the input"),
        ("points.csv -o taken.csv", "taken.shapes.csv: File exists"),
        ("points.csv -o out.xlsx", "must end in"),
        ("absent.csv", "No such file"),
        (". --shapes line", "is a folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cluster, lines, words, cause):
    Path("taken.shapes.csv").write_text("mine")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in cluster(words, status=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_manual_runs(cluster, lines, random):
    write_ply(Path("room.ply"), random_scene(random, "plane", each=200)[0])
    imagecodecs.imwrite("depth.png", corner_depth(480, 640)[0])
    page = PAGE.read_text()
    commands = re.findall(r"^cbic cluster (.*)", page, re.M)
    assert all("clusters" in cluster(words) for words in commands) and commands
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
