def test_the_next_version_is_checked_and_written(cli, three_classes, tmp_path, monkeypatch):
    checked = []  # The check starts a process of its own, and has tests of its own.
    monkeypatch.setattr("kmatch.exporting.saved_model.check", lambda *found: checked.append(found))
    (tmp_path / "mine" / "4").mkdir(parents=True)
    found = cli("export", three_classes, tmp_path / "mine", "--json").record()
    assert (found["path"], found["version"]) == (str(tmp_path / "mine" / "5"), 5)
    assert (tmp_path / "mine" / "5" / "saved_model.pb").is_file()
    assert len(checked) == 1
    assert str(tmp_path / "mine") in found["docker_command"]


def test_a_missing_run_writes_nothing(cli, tmp_path):
    assert "does not exist" in cli("export", tmp_path / "run", tmp_path / "mine").error()
    assert not any(tmp_path.iterdir())
