from stdmm_proofs import recheck


def test_a_query_that_cannot_be_read_is_no_disagreement(tmp_path, monkeypatch, capsys):
    (tmp_path / "folder.smt2").mkdir()
    monkeypatch.setattr(recheck, "find_spec", lambda name: name)
    monkeypatch.setattr("sys.argv", ["recheck", str(tmp_path)])
    assert recheck.main() == 2
    assert "unreadable: folder.smt2" in capsys.readouterr().out
