import runpy
from pathlib import Path

import trailwise as tw
from studies.manual import BLOCK, ROOT
from trailwise.cli.demo_data import demo_files


def test_the_job_of_the_manual_runs(spark, tmp_path, monkeypatch, capsys):
    """On the shared session, which it may not stop, and whose JVM has another working folder."""
    blocks = BLOCK.finditer((ROOT / "docs" / "spark.md").read_text())
    files = {block["file"]: block["code"] for block in blocks if block["file"]}
    files["job.py"] = files["job.py"].replace('"clicks.csv"', repr(str(tmp_path / "clicks.csv")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(spark, "stop", lambda: None)
    for name, text in (demo_files() | files).items():
        Path(name).write_text(text)
    job = runpy.run_path("job.py")
    local = tw.read_events("clicks.csv", trail="user", node="page", time="time", gap="30min")
    local, printed = local.with_nodes("pages.csv").with_links("links.tsv"), capsys.readouterr().out
    assert tw.adherence(local, job["ideas"]).verdict in printed
    assert "same topic" in Path("devices.html").read_text()
