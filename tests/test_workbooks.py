"""Workbooks as firms keep them, and lists of dicts."""

from datetime import datetime
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

import antgpu
from antgpu import InputError
from antgpu.io.tabular.frames import is_records, table_of
from antgpu.io.tabular.loading import load_table, sheets_that_suit
from antgpu.io.tabular.table import is_error

pytestmark = pytest.mark.filterwarnings("error::antgpu.InputWarning")

PLACES = [["name", "x", "y"], ["Mill", 0, 0], ["Quay", 3, 0], ["Barn", 3, 4], ["Kiln", 0, 4]]
FLEET = [["vehicle", "capacity", "count"], ["Van", 500, 2], ["Truck", 900, 1]]
NOTES = [["Ask Ann before you change this"]]
ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
xmlns:calcext="urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0">
<office:body><office:spreadsheet><table:table table:name="Day">{}</table:table></office:spreadsheet>
</office:body></office:document-content>"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "day.xlsx"


def book_of(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def cells(path, **options):
    return [list(row.cells) for row in load_table(path, "utf-8", None, **options).rows]


def rewrite(path, part, change):
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part] = change(parts[part].decode())
    with ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def test_a_merged_cell_gives_its_value_to_each_of_its_rows(path):
    book = book_of(Day=[["Monday"], [], ["name", "window"], ["A", "9-11"], ["B"], ["C"], ["D"]])
    for merged in "A1:C2", "B4:B6", "A7:A8":
        book["Day"].merge_cells(merged)
    book["Day"].row_dimensions[4].hidden = True
    book.save(path)
    expected = [["Monday"], ["name", "window"], ["B", "9-11"], ["C", "9-11"], ["D"]]
    assert cells(path, hidden_rows="skip") == expected


def test_a_header_of_two_rows_is_joined(path):
    book = book_of(Day=[["name", "Window", None, "kg"], [None, "from", "to"], ["A", "9:00", "11:00", 5]])
    for merged in "A1:A2", "B1:C1", "D1:D2":
        book["Day"].merge_cells(merged)
    book.save(path)
    assert cells(path) == [["name", "Window from", "Window to", "kg"], ["A", "9:00", "11:00", "5"]]


def test_error_cells_keep_their_text(path):
    book_of(Day=[["a", "b"], ["#REF!", "#N/A"], [1, 2, "=A3+B3"], ["=A3"]]).save(path)
    assert cells(path)[1:] == [["#REF!", "#N/A"], ["1", "2", "#UNSAVED!"], ["#UNSAVED!"]]
    assert all(map(is_error, ["#REF!", "#N/A", "#UNSAVED!", "#DIV/0!", "#NV", "#¡VALOR!", "Err:502"]))
    assert not any(map(is_error, ["#12", "#", "#urgent!", "N/A", "#A1", ""]))


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ("><f>1</f><v>7</v>", ["a", "7"]),
        (' t="str"><f>""</f><v></v>', ["a"]),
        (' t="e"><f>1/0</f><v>#DIV/0!</v>', ["a", "#DIV/0!"]),
        ("><f>1</f><v>0</v>", ["a", "#UNSAVED!"]),  # as XlsxWriter leaves it
    ],
)
def test_a_formula_gives_its_saved_value(path, saved, expected):
    book_of(Day=[["a", "=1"]]).save(path)
    rewrite(path, "xl/worksheets/sheet1.xml", lambda xml: xml.replace("><f>1</f><v />", saved))
    assert cells(path) == [expected]


def test_a_formula_that_was_calculated_may_be_zero(path):
    book = book_of(Day=[["a", "=1"]])
    book.calculation.fullCalcOnLoad = False
    book.save(path)
    rewrite(path, "xl/worksheets/sheet1.xml", lambda xml: xml.replace("<v />", "<v>0</v>"))
    assert cells(path) == [["a", "0"]]


@pytest.mark.parametrize(
    ("cell", "message"), [("#N/A", "#N/A, a spreadsheet's error"), ("=1+2", "a formula with no saved value")]
)
def test_an_error_in_place_of_a_number_is_named(path, cell, message):
    book_of(Day=[*PLACES, ["Well", cell, cell]]).save(path)
    with pytest.raises(InputError, match=f"line 6: the x is {message}"):
        antgpu.solve(path)


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_times_pass_midnight_and_are_rounded(path, epoch):
    values = [
        (24.75 / 24, "h:mm", "24:45:00"),
        (24.75 / 24, "[h]:mm", "24:45:00"),
        (1, "h:mm", "24:00:00"),
        (0, "h:mm", "00:00:00"),
        (0.3333333, "h:mm", "08:00:00"),
        (datetime(2026, 3, 2), "yyyy-mm-dd h:mm", "2026-03-02"),
        (datetime(2026, 3, 2, 8, 59, 59, 990_000), "yyyy-mm-dd h:mm", "2026-03-02 09:00:00"),
    ]
    book = book_of(Day=[[value] for value, _, _ in values])
    book.epoch = epoch
    for cell, (_, style, _) in zip(book["Day"]["A"], values, strict=True):
        cell.number_format = style
    book.save(path)
    assert cells(path) == [[text] for _, _, text in values]


def test_hidden_rows_need_a_choice_on_the_sheet_that_is_read(path):
    book = book_of(Fleet=FLEET, Day=PLACES)
    book["Fleet"].row_dimensions[2].hidden = book["Day"].row_dimensions[9].hidden = True
    book.save(path)
    assert antgpu.solve(path, generations=3).length == 14
    book["Day"].row_dimensions[5].hidden = True
    book.save(path)
    with pytest.raises(
        InputError, match=r"'Day', row 5 is hidden .* hidden_rows='read' or hidden_rows='skip'"
    ):
        antgpu.solve(path)
    assert antgpu.solve(path, hidden_rows="read", generations=3).length == 14
    assert antgpu.solve(path, hidden_rows="skip", generations=3).length == 12


def test_the_sheet_that_suits_is_read(path, tmp_path):
    def has_x(table):
        return "x" in table.rows[0].cells

    book = book_of(Notes=NOTES, Old=PLACES[:3], Monday=PLACES, Fleet=FLEET)
    book["Old"].sheet_state = "hidden"
    book.save(path)
    assert load_table(path, "utf-8", None, suits=has_x).sheet == "Monday"
    assert antgpu.solve(path, generations=3).length == 14
    with pytest.warns(antgpu.InputWarning, match="'Notes' is read"):
        assert cells(path, suits=lambda table: False) == NOTES
    book["Old"].sheet_state = "visible"
    book.save(path)
    assert sheets_that_suit(path, has_x) == ["Old", "Monday"]
    with pytest.raises(InputError, match=r"'Old', 'Monday' could be meant.* fleet_sheet='Old'"):
        cells(path, suits=has_x, sheet_option="fleet_sheet")
    (tmp_path / "day.csv").write_text("x,y\n1,2\n")
    assert sheets_that_suit(tmp_path / "day.csv", has_x) == []


def test_chosen_columns_choose_the_sheet(path):
    book_of(Plane=PLACES, Globe=[["name", "north", "east"], *PLACES[1:]]).save(path)
    assert antgpu.solve(path, lat="north", lon="east", generations=3).unit == "km"


def test_libreoffice_files_are_read_alike(tmp_path):
    def cell(attributes, text=""):
        return f"<table:table-cell {attributes}>{text and f'<text:p>{text}</text:p>'}</table:table-cell>"

    word = 'office:value-type="string"'
    error = f'table:formula="of:=NA()" {word} office:string-value="" calcext:value-type="error"'
    rows = [
        ('table:number-rows-repeated="2"', cell("")),
        ("", cell(word, "A") + cell(f'{word} table:number-rows-spanned="2"', "9-11")),
        ("", cell(word, "B") + "<table:covered-table-cell/>" + cell(error, "#N/A")),
        ('table:visibility="filter"', cell(word, "C")),
        ("", cell('office:value-type="time" office:time-value="PT24H45M00S"', "00:45")),
        ("", cell('office:value-type="time" office:time-value="PT09H30M00S"', "09:30")),
        ("", cell('office:value-type="date" office:date-value="2026-03-02T00:00:00"', "2 March")),
        ("", cell('table:number-columns-repeated="2"') + cell('table:formula="of:=1"')),
    ]
    content = "".join(f"<table:table-row {marks}>{row}</table:table-row>" for marks, row in rows)
    path = tmp_path / "day.ods"
    pd.DataFrame([1]).to_excel(path, engine="odf")
    rewrite(path, "content.xml", lambda _: ODS.format(content))
    with pytest.raises(InputError, match="row 5 is hidden"):
        cells(path)
    assert cells(path, hidden_rows="skip") == [
        ["A", "9-11"],
        ["B", "9-11", "#N/A"],
        ["24:45:00"],
        ["09:30:00"],
        ["2026-03-02"],
        ["", "", "#UNSAVED!"],
    ]


def test_a_list_of_dicts_is_read_like_a_dataframe():
    records = [{"a": 1.0, "b": None}, {"c": "nan", "a": float("nan")}, {"b": pd.NaT, "c": pd.NA, "a": 2}]
    rows = [list(row.cells) for row in table_of(records).rows]
    assert rows == [["a", "b", "c"], ["1"], ["", "", "nan"], ["2"]]
    assert not is_records([[0, 1], [1, 0]]) and not is_records([])
    places = [{"id": 10 + row, "x": x, "y": y} for row, (_, x, y) in enumerate(PLACES[1:])]
    tour = antgpu.solve(places, generations=3)
    assert (tour.length, sorted(tour.tour)) == (14, [10, 11, 12, 13])


def test_a_blank_row_does_not_shift_the_places_that_go_by_position():
    places = [{"lat": 60, "lon": 10}, {}, {"lat": 60, "lon": 11}, {"lat": 61, "lon": 11}]
    for source in places, pd.DataFrame(places):
        assert sorted(antgpu.solve(source, generations=3).tour) == [0, 2, 3]
