"""Files that are dropped into models/ after `init`."""

from support.newcomers import FLAGS, cases, scored, staged_by_add_all


def test_dvc_takes_the_files_that_a_model_uses_and_git_ignores(desk):
    study = desk.init(*FLAGS)
    for name in ("net/a.pt", "net/b.json", "mixed/c.pt", "mixed/d.py", "unused.pt", "net.py"):
        (study / "models" / name).parent.mkdir(exist_ok=True)
        (study / "models" / name).write_text(f"# {name}")
    scored(cases())[["id", "p"]].to_csv(study / "models/theirs.csv", index=False)
    theirs = {"predictions": "theirs.csv", "score": "p"}
    study.change_plan({"models.logistic.files": ["net", "mixed"], "models.theirs": theirs})

    assert study.build().text.count("DVC now tracks") == 3
    assert {name for name in staged_by_add_all(study) if name.startswith("models/")} == {
        "models/README.md",
        "models/mixed/c.pt.dvc",
        "models/mixed/d.py",
        "models/net.dvc",
        "models/net.py",
        "models/theirs.csv.dvc",
    }
    assert "DVC now tracks" not in study.build().text
    assert not list(study.root.glob("tracking-*"))
