import json

import numpy as np
import polars as pl
import pytest
from hypothesis import event, given
from hypothesis import strategies as st
from scipy import stats

import metricval as mv

PAIRS = pl.DataFrame(
    [
        ("s1", "the heart is enlarged . lungs are clear .",
         "the heart is mildly enlarged . lungs are clear ."),
        ("s2", "small left effusion is present . no pneumothorax .",
         "small left effusion . no pneumothorax is seen ."),
        ("s3", "right lower lobe opacity suggests pneumonia .",
         "right lower lobe opacity may be pneumonia ."),
        ("s4", "old rib fractures are healed . heart size is normal .",
         "healed rib fractures . heart size is normal ."),
    ],
    ["key", "reference", "candidate"],
    orient="row",
)  # fmt: skip
SHUFFLED = PAIRS[[2, 0, 3, 1]]


def score_files(references, candidates, **options):
    return mv.score(
        references=references, candidates=candidates, metrics="bleu2,rouge_l", **options
    )


def assert_correct_pairs(scored):
    # The expected means are those of NLTK and rouge-score.
    assert scored.height == 4
    assert scored["bleu2"].mean() == pytest.approx(0.7129, abs=5e-5)
    assert scored["rouge_l"].mean() == pytest.approx(0.7917, abs=5e-5)


def select_reports(pairs, column, key="image_id"):
    return pairs.select(pl.col("key").alias(key), report=column)


@pytest.mark.parametrize(
    "names", [("image_id", "image_id"), ("Accession", "accession"), ("study_id", "dicom")]
)
def test_files_are_joined_on_a_key_of_any_name(names):
    references = select_reports(PAIRS, "reference", names[0])
    assert_correct_pairs(score_files(references, select_reports(SHUFFLED, "candidate", names[1])))


def test_two_keys_that_pair_differently_require_the_pair_option():
    references = select_reports(PAIRS, "reference").with_row_index("id")
    candidates = select_reports(SHUFFLED, "candidate").with_row_index("id")
    with pytest.raises(mv.InputError, match=r"pair the rows differently.*`pair=`"):
        score_files(references, candidates)
    assert_correct_pairs(score_files(references, candidates, pair="image_id"))


def test_pandas_index_is_not_a_key(tmp_path):
    for pairs, column in ((PAIRS, "reference"), (SHUFFLED, "candidate")):
        frame = select_reports(pairs, column).with_row_index("")
        frame.write_csv(tmp_path / f"{column}.csv")
    assert_correct_pairs(score_files(tmp_path / "reference.csv", tmp_path / "candidate.csv"))


def test_position_must_be_requested_if_a_file_has_another_column():
    references = select_reports(PAIRS, "reference")
    with pytest.raises(mv.InputError, match="`join_by_position=True`"):
        score_files(references, PAIRS.select("candidate"))
    assert_correct_pairs(score_files(references, PAIRS.select("candidate"), join_by_position=True))


def test_shared_column_must_agree_after_the_join():
    references = select_reports(PAIRS, "reference").with_columns(age=pl.Series([30, 30, 40, 40]))
    candidates = select_reports(PAIRS, "candidate").with_columns(age=pl.Series([30, 40, 40, 40]))
    with pytest.raises(mv.InputError, match='row 2, column "age"'):
        score_files(references, candidates)


def test_copy_of_the_references_must_agree_after_the_join():
    references = select_reports(PAIRS, "reference", "key")
    assert_correct_pairs(score_files(references, SHUFFLED))
    with pytest.raises(mv.InputError, match='column "reference"'):
        score_files(references, SHUFFLED.with_columns(PAIRS["key"]))


def test_both_report_columns_may_have_one_name():
    references = PAIRS.select(text="reference").with_row_index("question_id")
    candidates = PAIRS.select(prompt=pl.lit("describe"), text="candidate")
    candidates = candidates.with_row_index("question_id").reverse()
    assert_correct_pairs(score_files(references, candidates, reference="text", candidate="text"))


def test_two_files_may_have_several_candidate_columns():
    candidates = SHUFFLED.select("key", gpt="candidate", copy="reference")
    scored = score_files(PAIRS.select("key", "reference"), candidates, candidate="gpt,copy")
    assert_correct_pairs(scored.filter(system="gpt"))
    assert scored.filter(system="copy")["rouge_l"].to_list() == [1] * 4


def test_invalid_reference_is_located_in_its_own_file():
    references = select_reports(PAIRS, "reference")
    references[1, "report"] = "#REF!"
    with pytest.raises(mv.InputError, match='table of references, row 2, column "report"'):
        score_files(references, select_reports(SHUFFLED, "candidate"))


def test_ground_truth_in_the_file_of_candidates_is_not_scored(tmp_path):
    path = tmp_path / "submission.json"
    records = {
        key: {"image_path": ["a", "b"], "report": f"Findings: {truth}", "model_prediction": text}
        for key, truth, text in SHUFFLED.rows()
    }
    path.write_text(json.dumps(records))
    references = select_reports(PAIRS, "reference", "study_id")
    assert_correct_pairs(score_files(references, path))
    with pytest.raises(mv.InputError, match='no column "prediction"'):
        score_files(references, path, candidate="prediction")
    for output in (PAIRS["candidate"], pl.lit("normal")):
        with pytest.raises(mv.InputError, match="`candidate=`"):
            score_files(references, references.with_columns(output=output))


@st.composite
def draw_file(draw, column, numbers):
    """Shuffle the rows, and keep, rename, re-code or drop the key. Row numbers may be added."""
    frame = PAIRS.with_columns(number=pl.Series(numbers), site=pl.Series(list("xxyy")))
    frame = frame[list(draw(st.permutations(range(4))))]
    keys = [pl.col("key"), pl.col("key"), pl.col("number"), pl.col("key") + ".png"]
    names = st.sampled_from(["image_id", "image_id", "study_id", "Image ID"])
    columns = [pl.col(column).alias(draw(st.sampled_from(["report", "text", column])))]
    if draw(st.integers(0, 5)):
        columns.append(draw(st.sampled_from(keys)).alias(draw(names)))
    columns += draw(st.sampled_from([[], [pl.col("site")]]))
    frame = frame.select(draw(st.permutations(columns)))
    index_name = draw(st.sampled_from([None, None, "index", "id"]))
    return frame.with_row_index(index_name) if index_name else frame


@given(st.data(), st.permutations([0, 1, 2, 3]) | st.permutations([17, 4, 230, 9]))
def test_shuffled_renamed_and_rekeyed_files_give_the_clean_result_or_an_error(data, numbers):
    references = data.draw(draw_file("reference", numbers))
    candidates = data.draw(draw_file("candidate", numbers))
    # Two shuffled files that share only row numbers, or only their length, look like clean files.
    if references.width == candidates.width == 1:
        references = references.with_columns(site=pl.lit("x"))
    if "id" in references.columns and "id" in candidates.columns:
        references = add_true_key(references)
        candidates = add_true_key(candidates)
    try:
        scored = score_files(references, candidates)
    except mv.InputError:
        event("rejected")
    else:
        assert_correct_pairs(scored)


def add_true_key(frame):
    keys = dict(PAIRS.select("reference", "key").rows() + PAIRS.select("candidate", "key").rows())
    texts = next(column for column in frame if column[0] in keys)
    return frame.with_columns(accession=texts.replace_strict(keys))


class TestScoresFile:
    @pytest.fixture
    def table(self, rng):
        quality = rng.integers(1, 6, 24)
        return pl.DataFrame(
            {
                "doc": [f"d{index // 2}" for index in range(24)],
                "model": ["a", "b"] * 12,
                "quality": quality,
                "m": quality + rng.normal(size=24),
                "split": ["test"] * 16 + ["train"] * 8,
            }
        )

    def assert_correlation(self, expected_rows, ratings, scores, **options):
        report = mv.validate(ratings, scores=scores, rating="quality", resamples=20, **options)
        expected = stats.spearmanr(expected_rows["m"], expected_rows["quality"]).statistic
        assert list(report.labels) == ["m"]
        assert report.tables["correlation"]["estimate"][0] == pytest.approx(expected)
        return report

    @pytest.mark.parametrize("pair", ["doc,model", None])
    def test_composite_key_needs_no_rater(self, table, pair):
        scores = table.select("doc", "model", "m").reverse()
        report = self.assert_correlation(table, table.drop("m"), scores, pair=pair, cluster="doc")
        assert 'joined on "doc", "model"' in report.notes[0]

    @pytest.mark.parametrize(
        ("not_in_ratings", "not_in_scores"), [(["split"], []), ([], ["split"]), ([], [])]
    )
    def test_where_names_a_column_of_either_file(self, table, not_in_ratings, not_in_scores):
        ratings = table.drop("m", *not_in_ratings)
        scores = table.drop("quality", *not_in_scores).reverse()
        expected_rows = table.filter(split="test")
        report = self.assert_correlation(expected_rows, ratings, scores, where="split=test")
        assert "split is test were used: 16 of 24" in report.methods

    def test_where_selects_one_of_several_scores_of_a_pair(self, table):
        scores = table.select("doc", "model", "m", variant=pl.lit("new"))
        scores = pl.concat([scores.with_columns(m=0.0, variant=pl.lit("old")), scores])
        self.assert_correlation(table, table.drop("m"), scores, where="variant=new")

    def test_file_without_identifier_requires_join_by_position(self, table):
        with pytest.raises(mv.InputError, match="`join_by_position=True`"):
            mv.validate(table.drop("m"), scores=table.select("m"), rating="quality")
        options = {"join_by_position": True, "where": "model=b"}
        self.assert_correlation(
            table.filter(model="b"), table.drop("m"), table.select("m"), **options
        )

    @pytest.mark.parametrize("options", [{}, {"pair": "id"}, {"join_by_position": True}])
    def test_join_on_row_numbers_is_rejected_if_the_texts_disagree(self, options):
        ratings = PAIRS.drop("key").with_columns(quality=np.arange(4)).with_row_index("id")
        scores = SHUFFLED.drop("key").with_columns(m=np.arange(4)).with_row_index("id")
        with pytest.raises(mv.InputError, match="differ") as error:
            mv.validate(ratings, scores=scores, rating="quality", **options)
        assert "heart" not in str(error.value)
