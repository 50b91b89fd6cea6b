import io
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import lines_table, narrow, observations_in

from renyinp import InputError, Notice, evaluate, fit, plot, predict
from renyinp.applied.fitting.folds import Folds
from renyinp.applied.inputs.spreadsheets.writer import write_csv
from renyinp.applied.tables.fit.description import describe
from renyinp.method.distributions import process

COLUMNS = {"task": "id", "x": "day", "y": "kg"}
TINY = {"model": narrow("np"), "steps": 3, "training": {"validation_tasks": 8}}
CLEAN = "id,day,kg\n007,0,1234.5\n007,1,\nb,2,-0.25\n"


@pytest.fixture(scope="module")
def model():
    training = {"learning_rate": 5e-3, "validations": 3, "validation_tasks": 64}
    return fit(lines_table(60), **COLUMNS, model=narrow("np", width=32), steps=300, training=training)


@pytest.fixture
def blanks():
    table = lines_table(10, seed=1)
    return table.assign(kg=table.kg.where(table.day < 4))


def test_a_fitted_model_follows_new_series_in_the_users_units(model, blanks):
    filled, truth = predict(model, blanks)[blanks.kg.isna()], lines_table(10, seed=1).kg[blanks.kg.isna()]
    assert (filled.kg_mean - truth).abs().mean() < 0.35 * truth.std()
    assert truth.between(filled["kg_q0.05"], filled["kg_q0.95"]).mean() > 0.7


def test_rows_index_and_other_columns_come_back_unchanged(model, blanks):
    table = blanks.assign(note="kept").sample(frac=1, random_state=0).set_axis([5] * len(blanks))
    filled = predict(model, table, quantiles=[0.1, 0.5])
    assert list(filled.columns) == [*table.columns, "kg_mean", "kg_std", "kg_q0.1", "kg_q0.5"]
    pd.testing.assert_frame_equal(filled[table.columns], table)


def test_a_rows_answer_depends_on_its_own_task_alone(model, blanks, monkeypatch):
    ragged = blanks.drop([0, 1, 2, 3, 9, 20, 21])
    together = predict(model, ragged.sample(frac=1, random_state=0)).sort_index()
    for _, rows in ragged.groupby("id"):
        alone = model.predict(rows.day, rows.kg, rows.day)
        np.testing.assert_allclose(together.loc[rows.index, "kg_mean"], alone.mean[:, 0], rtol=1e-6)
        np.testing.assert_allclose(together.loc[rows.index, "kg_std"], alone.std[:, 0], rtol=1e-4)
        np.testing.assert_allclose(together.loc[rows.index, "kg_q0.95"], alone.quantile(0.95)[:, 0], rtol=1e-6)
    monkeypatch.setattr(process, "ROWS_AT_ONCE", 16)
    pd.testing.assert_frame_equal(predict(model, ragged), together, rtol=1e-4)


def test_a_table_with_no_outputs_at_all_gets_the_prior(model, blanks):
    filled = predict(model, blanks.assign(kg=np.nan))
    assert filled.groupby("day").kg_mean.std().max() < 1e-3 and filled.kg_std.min() > 20


def test_units_offsets_and_the_order_of_rows_change_nothing(blanks):
    def moved(table):
        return table.assign(day=1.7e9 + 60 * table.day, kg=1e-6 * table.kg)

    plain = predict(fit(lines_table(), **COLUMNS, **TINY), blanks)
    other = predict(fit(moved(lines_table()).iloc[::-1], **COLUMNS, **TINY), moved(blanks))
    np.testing.assert_allclose(1e6 * other[["kg_mean", "kg_std"]], plain[["kg_mean", "kg_std"]], rtol=1e-4)


@pytest.mark.parametrize("name", ["np", "anp", "tnpd", "banp", "vnp", "cnp", "rtnp"])
def test_every_model_fits_several_inputs_and_outputs_with_gaps(name, tmp_path):
    table = lines_table().assign(dose=lambda t: t.index % 3, cm=lambda t: t.kg.where(t.index % 4 > 0) / 7)
    fitted = fit(table, task="id", x=["day", "dose"], y=["kg", "cm"], **TINY | {"model": narrow(name)})
    filled = predict(fitted, table)
    assert filled.cm_mean.between(100, 200).all() and filled.kg_mean.between(800, 1200).all()


def test_a_fitted_model_is_scored_and_plotted_on_a_table(model, tmp_path):
    assert 1 < evaluate(model, lines_table(seed=2), tasks=100).rmse < 40
    with pytest.warns(Notice, match="this very table"):
        plot(model, tmp_path / "lines.png", lines_table(60), tasks=1)
    with pytest.raises(InputError, match="a table with the columns id, day, kg"):
        evaluate(model)


def test_validation_series_are_held_out_whole():
    series = observations_in(lines_table(10))
    train, held_out = (Folds(series, 0).source(describe(series), split).bank for split in ("train", "validation"))
    assert (len(train.lengths), len(held_out.lengths)) == (8, 2)
    assert not set(train.y.flatten().tolist()) & set(held_out.y.flatten().tolist())


@pytest.mark.parametrize(("column", "reason"), [("day", "inputs outside"), ("kg", "outputs far")])
def test_a_task_unlike_training_is_named(model, blanks, column, reason):
    blanks.loc[blanks.id == "003", column] *= 3
    with pytest.warns(Notice, match=f"series '003': {reason}"):
        predict(model, blanks)


def test_a_context_past_the_limit_is_refused(model):
    with pytest.raises(InputError, match=r"series 'long'.*20,000"):
        predict(model, pd.DataFrame({"id": "long", "day": 1, "kg": 1000 + np.arange(20_001) / 1000}))


def test_fit_repeats_but_never_replaces_another_result_unasked(tmp_path):
    out = tmp_path / "lines.safetensors"
    fit(lines_table(), **COLUMNS, **TINY, out=out)
    first = out.read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lines.safetensors", "lines.safetensors.history.jsonl"]
    fit(lines_table(), **COLUMNS, **TINY, out=out, on_progress=pytest.fail)
    with pytest.raises(InputError, match="--overwrite"):
        fit(lines_table(seed=1), **COLUMNS, **TINY, out=out)
    assert out.read_bytes() == first
    fit(lines_table(seed=1), **COLUMNS, **TINY, out=out, overwrite=True)
    assert out.read_bytes() != first


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
@pytest.mark.parametrize(
    "settings", [COLUMNS | TINY, {"x": "day", "y": "kg", "steps": 3}], ids=["series", "one function"]
)
def test_only_its_owner_can_enter_the_working_folder_of_a_fit(tmp_path, settings):
    work = tmp_path / ".model.training"

    def stop(progress):
        raise KeyboardInterrupt

    # The second fit finds a folder that others can read.
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fit(lines_table(3, 12), **settings, out=tmp_path / "model", on_progress=stop)
        assert work.stat().st_mode & 0o777 == 0o700
        work.chmod(0o755)


def test_fit_keeps_the_best_of_several_alphas(tmp_path):
    alone = [fit(lines_table(), **COLUMNS, **TINY, alpha=alpha) for alpha in (0, 2)]
    best = max(alone, key=lambda each: each.validation_ll)
    for on_progress in (None, pytest.fail):
        found = fit(lines_table(), **COLUMNS, **TINY, alpha=[0, 2], out=tmp_path / "model", on_progress=on_progress)
        assert found.run == best.run


def test_a_saved_model_is_not_replaced_by_a_candidate_that_beats_it(tmp_path):
    alone = {alpha: fit(lines_table(), **COLUMNS, **TINY, alpha=alpha, out=tmp_path / str(alpha)) for alpha in (0, 2)}
    worse, better = sorted(alone, key=lambda alpha: alone[alpha].validation_ll)
    assert fit(lines_table(), **COLUMNS, **TINY, alpha=[0, 2], out=tmp_path / str(better)).run == alone[better].run
    with pytest.raises(InputError, match="not the result of this fit"):
        fit(lines_table(), **COLUMNS, **TINY, alpha=[0, 2], out=tmp_path / str(worse))


def test_going_on_keeps_the_bounds_that_are_not_given_and_checks_them():
    table = lines_table().assign(cm=lambda rows: rows.kg / 7)
    earlier = fit(table, task="id", x="day", y=["kg", "cm"], bounds={"kg": (0, 1200), "cm": (0, None)}, **TINY)
    heavier = lines_table(seed=1).assign(cm=150.0 + np.arange(96) % 5, kg=lambda rows: rows.kg + 450)
    with pytest.raises(InputError, match=r"column 'kg' has .* outside the earlier model's bounds of 0 to 1200"):
        fit(heavier, start=earlier, steps=2)
    with pytest.warns(Notice, match="outputs past the model's bounds"):
        predict(earlier, heavier)
    later = fit(heavier, start=earlier, steps=2, bounds={"kg": (0, 2000)})
    assert later.run.data.scaling.y.bounds == ((0, 2000), (0, None))


def read(tmp_path, text, encoding="utf-8", **options):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return observations_in(tmp_path / "table.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        "Weights, by day\n,,\n\n" + CLEAN + ",,\n\n",
        " ID , Day,KG \n007 , 0, 1234.5\n\n007,1,NA\n b,2,−.25",
        '"id","day","kg"\n"007","0","1,234.5"\n"007","1",""\n"b","2","-2.5E-1"\n',
        '"id", "day", "kg"\n"007", "0", "1234.5"\n"007", "1", ""\n"b", "2", "-0.25"\n',
        "id;day;kg\n007;0;1.234,5\n007;1;#N/A\nb;2;-0,25\n",
        ",id,day,kg,,\n,007,0,1234.5,,\n,007,1\n,id,day,kg,,\n,b,2,-0.25,,\n",
        'kg,note,day,id\n1234.5,"two\nlines",0,007\n,5" tall,1,007\n-0.25,,2,b\n',
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    series = read(tmp_path, text)
    assert (series.names, series.series.tolist()) == (["007", "b"], [0, 0, 1])
    np.testing.assert_array_equal(np.hstack([series.x, series.y]), [[0, 1234.5], [1, np.nan], [2, -0.25]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,day,kg\n", "no rows"),
        ("id,day,weight\na,1,2\n", "unknown column 'kg'; choose from 'id', 'day', 'weight'"),
        ("id,day,kg,kg\na,1,2,3\n", "2 columns named 'kg'"),
        ("title\nid,day,kg\na,1,2\n\na,2,~0.5\n", "column 'kg' has '~0.5' in line 5"),
        ("id,day,kg\na,03/04/2024,2\n", "'03/04/2024' in line 2, whose day or month may come first"),
        ("id,day,kg\na,1,inf\n", "not a number"),
        ("id,day,kg\na,1,1e999\n", "finite"),
        ("id,day,kg\na,,2\n", "needs its time or place"),
        ("id,day,kg\n,1,2\n", "needs its series"),
        ("id,day,kg\na,1,2,5\n", "line 2 has 4 cells"),
        ('id,day,kg\na,1,"2\na,2,3\n', "quotes"),
        ('id,day,kg\na,1,"1,234"\n', "decimals or thousands"),
        ("id;day;kg\na;1;0.5\na;2;0,5\n", "decimal mark is '.'"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_options_settle_what_is_ambiguous(tmp_path):
    assert [read(tmp_path, 'id,day,kg\na,1,"1,234"\n', decimal=mark).y.item() for mark in ".,"] == [1234, 1.234]
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path, "id,day,kg\né,1,2\n", "cp1252")
    assert observations_in(tmp_path / "table.csv", encoding="cp1252").names == ["é"]


@pytest.mark.filterwarnings("ignore::renyinp.Notice")
def test_a_row_of_totals_is_left_out_with_a_note():
    totals = pd.DataFrame({"id": ["00", "Total"], "day": 336, "kg": [np.nan, 96_000]})
    with pytest.warns(Notice, match="left out series '00', 'Total'"):
        fitted = fit(pd.concat([lines_table(), totals]), **COLUMNS, **TINY)
    assert fitted.run == fit(lines_table(), **COLUMNS, **TINY).run


def test_a_glitch_is_named_and_changes_nothing():
    table = lines_table()
    with pytest.warns(Notice, match="1 value far from all others, in series '001'.*'-999999.0' in row 9"):
        fitted = fit(table.assign(kg=table.kg.where(table.index != 9, -999_999)), **COLUMNS, **TINY)
    assert fitted.run == fit(table.drop(9), **COLUMNS, **TINY).run


def test_arrays_get_the_doubts_of_a_table_and_frames_are_read_by_name(model, blanks):
    with pytest.warns(Notice, match="inputs outside"):
        model.predict([1], [1000], [600])
    rows = blanks.head(8)
    assert model.predict(rows, rows, rows).mean.equal(model.predict(rows.day, rows.kg, rows.day).mean)


def test_too_few_series_are_refused():
    with pytest.raises(InputError, match="at least 3 series"):
        fit(lines_table(2), **COLUMNS)


def test_text_that_a_spreadsheet_would_run_stays_text():
    cells = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3+f(1)", "-1+1", "-1.5", "-1,5e-3", "-", "a=b"]
    frame, escaped, kept = pd.DataFrame({"=name": cells}), io.StringIO(), io.StringIO()
    with pytest.warns(Notice, match="6 cell"):
        write_csv(frame, escaped)
    write_csv(frame, kept, escape=False)
    assert (
        pd.read_csv(io.StringIO(escaped.getvalue()))["'=name"].tolist()
        == ["'" + each for each in cells[:5]] + cells[5:]
    )
    assert pd.read_csv(io.StringIO(kept.getvalue()))["=name"].tolist() == cells
