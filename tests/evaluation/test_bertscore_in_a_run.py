import hfmt
from hfmt.evaluation import bertscore


def test_the_paper_on_real_data_fills_24_cells_with_bertscore(encoders, data_file, tiny, tmp_path, monkeypatch):
    scorer = bertscore.load_scorer("en", model=encoders["bert"], num_layers=2)
    monkeypatch.setattr(bertscore, "_load", lambda *_: scorer)
    rows = hfmt.run("paper", data_file(), settings=tiny, out=tmp_path / "runs", quiet=True)
    assert len({(row["recipe"], row["direction"]) for row in rows if row["split"] == "test"}) == 24
    assert all(0 <= row["bertscore"] <= 100 for row in rows)
    assert any(row["bertscore"] > 0 for row in rows)
    report = (tmp_path / "runs/report.md").read_text(encoding="utf-8")
    assert all(f"Table {number}" in report for number in range(1, 7))
    assert "Figures 1 and 2" in report
