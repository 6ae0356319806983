from support.studies import StudyFolder, simulated


def test_scores_too_small_for_full_precision_draw_no_raw_warning(tmp_path, recwarn):
    rows = ["y,s", "0,1e-320", "0,2e-320", "0,6e-300", "1,5e-310", "1,0.99999999999999989", "1,1"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    printed = StudyFolder(tmp_path).sequester("score", "a.csv", "--label", "y", "--score", "s").text
    assert "0.889" in printed  # eight of nine pairs are in order
    assert not [each for each in recwarn if each.category is RuntimeWarning]


def test_a_missing_code_for_a_table_with_no_header_shows_no_case(tmp_path):
    (tmp_path / "a.csv").write_text("P71,ill,0.9\nP72,well,0.1\n")
    flags = ["--label", "y", "--score", "s", "--missing", "s=-9"]
    assert "P71" not in StudyFolder(tmp_path).sequester("score", "a.csv", *flags, expect=2).text


def test_init_leaves_out_counts_of_days_and_a_respelled_group_is_one(tmp_path):
    cases = simulated(120, seed=0).assign(
        visit_date=range(45000, 45120), ward=["1", "1.0", "2"] * 40
    )
    cases.to_csv(tmp_path / "a.csv", index=False)
    flags = ["--data", "a.csv", "--id", "id", "--label", "y", "--subgroup", "ward"]
    StudyFolder(tmp_path).sequester("init", "study", *flags)
    study = StudyFolder(tmp_path / "study")
    assert (
        "visit_date" not in (study / "params.yaml").read_text().split("features:")[1].split("]")[0]
    )
    study.build()
    results = study.look("validation")["validation"]
    assert len(results["subgroups"]["ward"]) == 2
    assert "groups_merged" in [warning["code"] for warning in results["warnings"]]
