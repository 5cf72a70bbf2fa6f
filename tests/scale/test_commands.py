"""Every command that streams, and what a run that goes wrong leaves behind."""

import json
import os
import re
import resource
import signal
import stat
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import karakasa
from karakasa.tables.large import choosing
from tests.scale.clusters import wait_until

SMALL = "--memory", "1MB"
SCHEMA = (
    'version = 1\n[columns.age]\nrange = [20, 80]\n[columns.result]\nvalues = ["ill", "well"]\n'
)


@pytest.fixture
def source(visits, tmp_path):
    visits.drop("mark").write_csv(tmp_path / "visits.csv")
    return tmp_path / "visits.csv"


@pytest.mark.parametrize("quasi", ["result", "age,region", "age,weight,region"])
@pytest.mark.parametrize("has_person", [True, False])
def test_an_audit_in_parts_is_the_audit_in_memory(visits, quasi, has_person):
    table = visits.drop("mark", *["patient_id"] * (not has_person))
    secrets = ["cost", "region" if quasi == "result" else "result"]
    whole, parts = (
        karakasa.audit(table, quasi, secrets, memory=m).to_dict() for m in (None, "1MB")
    )
    for name in secrets:
        assert parts["sensitive"][name] == pytest.approx(whole["sensitive"][name], abs=1e-9)
    for key in "k", "people", "person", "class_sizes", "risk", "unique_histories", "identifiers":
        assert parts[key] == whole[key]
    assert has_person or parts["causes"] == whole["causes"]


@pytest.mark.parametrize("name", ["release.csv", "release.parquet"])
def test_release_audit_train_and_predict(cli, source, tmp_path, name):
    release, model, notice = tmp_path / name, tmp_path / "model.json", tmp_path / "notice.html"
    made = cli(
        "anonymize",
        source,
        "-o",
        release,
        "--target",
        "result",
        "--notice",
        notice,
        "--json",
        *SMALL,
    ).json
    assert "weight" in notice.read_text()
    assert release.stat().st_mode == notice.stat().st_mode
    audited = cli("audit", release, "--require-k", 5, "--require-l", 2, "--json", *SMALL)
    assert (audited.status, audited.json["classes"]) == (0, made["groups"])
    assert cli("train", release, "-o", model).status == 0  # it checks the manifest's figures
    assert "drawn at random in whole groups" in cli("train", release, "-o", model, *SMALL).err
    for output, options in ("whole.csv", ()), ("parts.csv", SMALL):
        assert cli("predict", model, source, "-o", tmp_path / output, *options).status == 0
    predicted = pl.read_csv(tmp_path / "parts.csv")
    assert_frame_equal(predicted, pl.read_csv(tmp_path / "whole.csv"))
    assert (predicted["prediction"] == predicted["result"]).mean() > 0.65


def test_a_lone_spelling_singles_someone_out_in_parts_too(visits, tmp_path):
    table = visits.select(result=visits["result"].clone().scatter(2500, "ILL"))
    table.write_csv(tmp_path / "table.csv")
    for data in table, tmp_path / "table.csv":
        assert karakasa.audit(data, "result", memory="1MB").k == 1


def test_an_inspection_in_parts_is_the_inspection_in_memory(cli, source, tmp_path):
    whole = cli("inspect", source, "--json", "-o", tmp_path / "whole.toml").json
    parts = cli("inspect", source, "--json", "-o", tmp_path / "parts.toml", *SMALL).json
    assert "in parts" in parts["notes"][-1]
    assert (parts["rows"], parts["columns"]) == (whole["rows"], whole["columns"])
    assert (tmp_path / "parts.toml").read_text() == (tmp_path / "whole.toml").read_text()


@pytest.mark.parametrize(
    "command", ["mine stats", "sweep --target result", "compare --target result"]
)
def test_a_table_too_large_for_the_machine_is_refused(cli, source, monkeypatch, command):
    monkeypatch.setattr(choosing, "machine_bytes", lambda: 2_000_000)
    refused = cli(*command.split(), source)
    assert refused.status == 2
    assert "in memory: about" in refused.err


def test_training_in_parts_refuses_the_manifest_of_another_release(source, tmp_path):
    for k in 5, 50:
        karakasa.anonymize(source, k, target="result").save(tmp_path / f"{k}.csv")
    (tmp_path / "50.csv").replace(tmp_path / "5.csv")
    with pytest.raises(karakasa.KarakasaError, match="groups, and the table has"):
        karakasa.train(tmp_path / "5.csv", memory="1MB")


def test_a_refused_row_can_be_found_in_the_whole_table(cli, visits, tmp_path):
    (schema := tmp_path / "schema.toml").write_text(SCHEMA)
    (ranks := tmp_path / "result.csv").write_text("ill;*\nwell;*\n")
    results = visits["result"].clone().scatter(2500, "gone")
    visits.select("age", result=results).write_csv(source := tmp_path / "visits.csv")
    for command in (
        ["noise", "apply", source, "--schema", schema, "--epsilon", 1],
        ["anonymize", source, "--method", "generalize", "--hierarchy", f"result={ranks}"],
    ):
        refused = " ".join(cli(*command, "-o", tmp_path / "out.csv", *SMALL).err.split())
        row, first = (int(n.replace(",", "")) for n in re.findall(r" row ([\d,]*\d)", refused))
        assert first + row - 1 == 2501


def test_a_release_of_a_file_is_lazy_and_can_be_used_again(source):
    release = karakasa.anonymize(source, target="result", memory="1MB")
    assert_frame_equal(release.table.collect(), release.frame)
    assert release.table.filter(pl.col("age") > 50).select("age").head(7).collect().shape == (7, 1)
    assert karakasa.audit(release).k >= 5
    assert "drawn at random" in " ".join(karakasa.train(release).notes)


def test_noise_in_parts(cli, source, visits, tmp_path):
    (schema := tmp_path / "schema.toml").write_text(SCHEMA)
    output, model = tmp_path / "noisy.csv", tmp_path / "model.json"
    command = "noise", "apply", source, "--schema", schema, "--epsilon", 8, "-o", output, *SMALL
    assert "it repeats" in cli(*command).err
    one_each = cli(*command, "--person", "patient_id", "--json")
    assert one_each.json["rows"] == visits["patient_id"].n_unique()
    outside = (~visits["age"].is_between(20, 80)).sum()
    assert f"{outside:,} outside" in cli(*command, "--count-rows").err
    noisy = pl.read_csv(output)
    assert_frame_equal(noisy, noisy.sort(pl.all()))
    assert noisy.height == json.loads(Path(f"{output}.manifest.json").read_text())["rows"] == 3000
    assert "at random" in cli("train", output, "--target", "result", "-o", model, *SMALL).err

    private = "train", source, "--target", "result", "--schema", schema, "--epsilon", 2, "-o", model
    assert "it repeats" in cli(*private, *SMALL).err
    assert cli(*private, "--person", "patient_id", *SMALL).status == 0


@pytest.mark.parametrize(
    "option",
    [["--method", "lattice"], ["--method", "mdav"], ["--report", "r.html"], ["-o", "release.xlsx"]],
    ids=" ".join,
)
def test_what_needs_the_whole_table_is_refused(cli, source, monkeypatch, option):
    monkeypatch.chdir(source.parent)
    refused = cli("anonymize", source, "-o", "release.csv", *option, *SMALL)
    assert refused.status == 2
    assert "a larger --memory" in refused.err
    assert list(source.parent.iterdir()) == [source]


def test_a_full_disk_leaves_nothing(spawn, source, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    environment = os.environ | {"TMPDIR": str(tmp_path)}
    process = spawn(
        "anonymize", source, "-o", tmp_path / "out.csv", *SMALL, preexec_fn=limit, env=environment
    )
    assert "set TMPDIR" in process.communicate()[1]
    assert process.returncode == 2
    assert list(tmp_path.iterdir()) == [source]


def test_a_disk_that_fills_while_writing_leaves_nothing(source, tmp_path):
    release = karakasa.anonymize(source, memory="1MB")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    for name in "out.csv", "out.parquet":
        with pytest.raises(karakasa.KarakasaError, match="Cannot write"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (2000, usual[1]))
            try:
                release.save(tmp_path / name)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_spill_files_are_private_and_go_with_the_process(spawn, tmp_path, how):
    source = tmp_path / "source.parquet"
    pl.DataFrame(np.random.default_rng(0).normal(size=(100_000, 4))).write_parquet(source)
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    process = spawn("anonymize", source, "-o", tmp_path / "out.csv", *SMALL, env=environment)
    modes = []

    def has_spilled():
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            try:
                if str(link.readlink()).endswith("(deleted)") and link.stat().st_size > 10_000:
                    modes.append(stat.S_IMODE(link.stat().st_mode))
            except FileNotFoundError:
                continue
        return modes

    wait_until(has_spilled)
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert set(modes) == {0o600}
    assert list(tmp_path.iterdir()) == [source]
