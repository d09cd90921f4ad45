"""What `dispatch` hands out: the pages in a real browser and on paper, GPX, the tables and the pictures."""

import base64
import csv
import errno
import io
import json
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlparse
from xml.etree import ElementTree

import networkx as nx
import pytest
from conftest import PHONE
from matplotlib.figure import Figure
from pypdf import PdfReader

import antgpu
from antgpu.routing.dispatch.links import phones_in
from antgpu.routing.dispatch.sheets import Role, role_of

pytestmark = pytest.mark.filterwarnings("ignore::antgpu.errors.InputWarning")

A4 = 595, 842  # points
GPX = "{http://www.topografix.com/GPX/1/1}"
MARKUP = '<script>alert(1)</script> & "x" ]]> \x07'


def order(number, **changes):
    return {
        "name": f"Customer {number:02}",
        "lat": 52.3 + number / 500,
        "lon": -30.5 + number % 7 / 300,
        "weight (kg)": 10,
        "window": "8:00-17:00",
        "service (min)": 5,
        "address": f"Flat {number}, 128 Upper Northumberland Avenue",
        "postcode": "AB12 3CD",
        "phone": f"+44 (0)20 7946 00{number:02}",
        "cash on delivery": "24.50",
        "profit": "777.77",
        "note": f"Ring twice, then leave it with the neighbour at the green door, end{number:02}",
    } | changes


def day(stops):
    depot = dict.fromkeys(order(0), "") | {"name": "Depot", "lat": 52.3, "lon": -30.5, "window": "7:30-19:00"}
    return [depot | {"address": "1 Dock Road"}, *map(order, range(1, stops + 1))]


def van(name, holds):
    return {"name": name, "max weight (kg)": holds, "fixed cost": 4321}


def plan_in(folder, stops, **options):
    search = {} if "check" in options else {"generations": 2}
    return antgpu.dispatch(stops, out=folder, **{"speed": 30, **search, **options})


def rows_in(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def pages_in(folder):
    return sorted(Path(folder, "drivers").glob("*.html"))


def labels_on_the_map(plan):
    return sorted(text.get_text() for text in plan.plot_routes(Figure().subplots()).texts)


def shown(browser, page):
    """Its text, once it is known to fit a phone and to need no other file."""
    browser.get(page.resolve().as_uri())
    assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE
    assert not browser.execute_script("return performance.getEntriesByType('resource').length")
    assert not browser.find_elements("tag name", "script")
    return browser.find_element("tag name", "body").text


def links(element):
    return [it.get_dom_attribute("href") for it in element.find_elements("tag name", "a")]


def printed(browser, page):
    browser.get(page.resolve().as_uri())
    pdf = browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})
    pages = PdfReader(io.BytesIO(base64.b64decode(pdf["data"]))).pages
    assert all((it.mediabox.width, it.mediabox.height) == pytest.approx(A4, abs=1.5) for it in pages)
    return [" ".join(it.extract_text().split()) for it in pages]


@pytest.fixture(scope="module")
def busy_day(tmp_path_factory):
    """Two vans, a stop that is too heavy, one that is done, and text that is hard to show."""
    stops = [row | {"status": ""} for row in day(8)]
    stops[0]["weight (kg)"] = 1
    stops[1] |= {"note": MARKUP, "address": "W" * 120}
    stops[2] |= {"weight (kg)": 9000, "profit": "555.55"}
    stops[3] |= {"status": "delivered"}
    fleet = [van("../Zoë's <b>van", 30), van("CON", 30)]
    return plan_in(tmp_path_factory.mktemp("day") / "plan", stops, fleet=fleet)


def test_a_driver_sees_a_card_for_each_stop_and_nothing_of_the_firm(busy_day, browser):
    pages = pages_in(busy_day.folder)
    assert sorted(page.name[3:] for page in pages) == ["con.html", "zoë-s-b-van.html"]
    for page, route, other in zip(pages, busy_day.routes, busy_day.routes[::-1], strict=True):
        assert "estimates" in shown(browser, page)
        start, *cards, end = browser.find_elements("css selector", "tbody tr")
        assert "Load 30 kg" in start.text and "1 Dock Road" in end.text
        arrivals = [row["arrival"] for row in busy_day.schedule if row["vehicle_name"] == route.name]
        for turn, (card, stop) in enumerate(zip(cards, route.stops, strict=True), 1):
            given = order(int(stop[-2:]))
            note = "<script>alert(1)</script>" if stop == "Customer 01" else given["note"]
            wanted = stop, arrivals[turn], "08:00\u201317:00", "10 kg", "AB12 3CD", "24.50", note
            assert card.text.split()[0] == str(turn) and all(it in card.text for it in wanted)
            navigate, call = links(card)
            position = parse_qs(urlparse(navigate).query)["destination"][0].split(",")
            assert list(map(float, position)) == pytest.approx([given["lat"], given["lon"]])
            assert call == f"tel:+4420794600{stop[-2:]}"
        files = page.read_text("utf-8") + page.with_suffix(".gpx").read_text("utf-8")
        assert not any(it in files for it in ("777.77", "profit", "cost", "4,3", "Customer 02", *other.stops))


def test_the_dispatcher_sees_the_whole_day(busy_day, browser):
    text = shown(browser, busy_day.folder / "routes.html")
    assert busy_day.warnings and busy_day.orders.notes.lines
    wanted = busy_day.headline(), busy_day.basis(), *busy_day.warnings, *busy_day.orders.notes.lines
    assert all(it in text for it in wanted) and "Rows left out\nCustomer 03" in text
    (unserved,) = rows_in(busy_day.folder / "unserved.csv")
    assert unserved.keys() >= order(2).keys() and unserved["profit"] == "555.55"
    assert all(cell.lstrip("'") in text for cell in unserved.values())
    linked = {busy_day.folder / unquote(it) for it in links(browser.find_element("tag name", "header"))}
    assert linked == set((busy_day.folder / "drivers").iterdir())
    overview, *sheets = printed(browser, busy_day.folder / "routes.html")
    assert "Not served" in overview and "Unload" not in overview
    for sheet, route in zip(sheets, busy_day.routes, strict=True):
        assert all(stop in sheet for stop in route.stops) and "777.77" not in sheet


def test_twenty_stops_print_on_one_page(browser, tmp_path, no_pictures):
    plan_in(tmp_path, day(20), fleet=[van("Blue van", 900)])
    (page,) = printed(browser, *pages_in(tmp_path))
    assert len(re.findall(r"end\d\d", page)) == 20


def test_further_pages_repeat_the_vehicle_and_split_no_row(browser, tmp_path, no_pictures):
    stops = day(30)
    for stop in stops[1:]:
        stop["note"] = "Mind the step. " * 25 + stop["note"]
    plan_in(tmp_path, stops, fleet=[van("Blue van", 900)])
    pages = printed(browser, *pages_in(tmp_path))
    assert len(pages) > 2
    for page in pages:
        assert "Blue van" in page and "Time Window Stop Unload Notes" in page
        assert re.findall(r"Customer (\d\d)", page) == re.findall(r"end(\d\d)", page)


def test_without_positions_the_address_is_navigated_to(browser, tmp_path, no_pictures):
    stops = [
        {"id": "Depot", "x": 0, "y": 0, "street": "", "town": "", "email address": ""},
        {
            "id": "Mill",
            "x": 3,
            "y": 4,
            "street": "2 A&B Road #4",
            "town": "Ely",
            "email address": "a@b.example",
        },
    ]
    plan_in(tmp_path, stops, speed=None)
    text = shown(browser, *pages_in(tmp_path))
    (link,) = links(browser)
    assert parse_qs(urlparse(link).query)["destination"] == ["2 A&B Road #4, Ely"]
    assert "input's own unit" in text and not list(tmp_path.glob("drivers/*.gpx"))


@pytest.mark.parametrize(
    ("hours", "window", "wanted"),
    [("", "", "Times count from the departure"), ("22:00-6:00", "1:00-2:00", "01:00 next day")],
)
def test_times_are_told_as_a_driver_reads_them(hours, window, wanted, tmp_path, no_pictures):
    depot, stop = day(1)
    plan_in(tmp_path, [depot | {"window": hours}, stop | {"window": window}])
    page = pages_in(tmp_path)[0].read_text("utf-8")
    assert wanted in page and not re.search(">(00:0|25:)", page)


@pytest.mark.parametrize(
    ("cell", "numbers"),
    [
        ("(555) 010-0199 x12", ["5550100199"]),
        ("(+49) 30/1234567", ["+49301234567"]),
        ("020 7946 0001 / 07700 900123", ["02079460001", "07700900123"]),
        ("Ann 07700 900123, or +44 7700 900124", ["07700900123", "+447700900124"]),
        ("7700900123.0", ["7700900123"]),
        ("4.477009E+11", []),
        ("ask at 12", []),
    ],
)
def test_a_link_calls_the_number_that_was_meant(cell, numbers):
    assert [phone.link for phone in phones_in(cell)] == [f"tel:{number}" for number in numbers]


@pytest.mark.parametrize(
    ("role", "headers"),
    [
        (Role.WITHHELD, ["Unit Cost", "grossmargin", "profit_eur", "Margin %", "Purchase price"]),
        (Role.DETAIL, ["COD", "Price", "Amount due", "Billing address", "Email address", "Sewage"]),
        (Role.ADDRESS, ["Delivery Address", "ZIP", "street"]),
        (Role.NOTE, ["Address notes", "Driver instructions"]),
        (Role.PHONE, ["Mobile", "Contact no"]),
    ],
)
def test_a_column_is_shown_as_what_it_is(role, headers):
    assert [role_of(header) for header in headers] == [role] * len(headers)


def tags(element):
    return [child.tag.removeprefix(GPX) for child in element]


def test_gpx_has_the_stops_in_order_and_keeps_text_as_text(busy_day):
    descriptions = []
    for page, route in zip(pages_in(busy_day.folder), busy_day.routes, strict=True):
        root = ElementTree.parse(page.with_suffix(".gpx")).getroot()
        assert (root.tag, root.get("version")) == (f"{GPX}gpx", "1.1") and root.get("creator")
        assert tags(root) == ["metadata", *["wpt"] * 4, "rte"]
        name, *points = root.find(f"{GPX}rte")
        stops = [f"{turn}: {stop}" for turn, stop in enumerate(route.stops, 1)]
        assert name.text == route.name and all(tags(point) == ["name", "desc"] for point in points)
        assert [point[0].text for point in points] == ["Start: Depot", *stops, "End: Depot"]
        assert points[0].attrib == {"lat": "52.300000", "lon": "-30.500000"}
        descriptions += [point[1].text for point in points]
    assert any(MARKUP[:-1] in it for it in descriptions)


def test_gpx_has_no_longitude_of_180_and_no_exponent(tmp_path, no_pictures):
    plan_in(tmp_path, [{"id": "Depot", "lat": 1e-5, "lon": 180}, {"id": "A", "lat": 0.1, "lon": 180.25}])
    points = ElementTree.parse(next(tmp_path.glob("drivers/*.gpx"))).findall(f"{GPX}wpt")
    assert [(it.get("lat"), it.get("lon")) for it in points] == [
        ("0.000010", "-180.000000"),
        ("0.100000", "-179.750000"),
    ]


@pytest.fixture
def streets():
    """A one-way block, and a one-way street out of it to `e`."""
    graph = nx.MultiDiGraph(crs="epsg:4326")
    for node, (east, north) in {"a": (0, 0), "b": (1, 0), "c": (1, 1), "d": (0, 1), "e": (2, 2)}.items():
        graph.add_node(node, x=10 + east / 1000, y=50 + north / 1000)
    graph.add_edges_from(["ab", "bc", "cd", "da", "ce"], length=100.0)
    return graph


ON_THE_STREETS = [
    {"id": "Depot", "node": "a", "note": ""},
    {"id": "Corner", "node": "c", "note": ""},
    {"id": "Trap", "node": "e", "note": "no turning"},
]


def test_a_track_follows_the_streets_and_a_skipped_stop_keeps_its_columns(streets, tmp_path, no_pictures):
    plan_in(tmp_path, ON_THE_STREETS, streets=streets, skip_unreachable=True)
    antgpu.resume(tmp_path, generations=3)
    root = ElementTree.parse(next(tmp_path.glob("drivers/*.gpx"))).getroot()
    track = [(it.get("lon")[5], it.get("lat")[5]) for it in root.iter(f"{GPX}trkpt")]
    assert tags(root)[-2:] == ["rte", "trk"] and list(map("".join, track)) == ["00", "10", "11", "01", "00"]
    assert [(row["id"], row["note"]) for row in rows_in(tmp_path / "unserved.csv")] == [
        ("Trap", "no turning")
    ]
    assert "no turning" in (tmp_path / "routes.html").read_text("utf-8")


def test_a_checked_plan_with_no_way_has_all_its_files_and_a_report(streets, cli):
    plan = plan_in("a", ON_THE_STREETS, streets=streets, check=[["Trap", "Corner", "Corner"]])
    assert {it.rule for it in plan.violations} == {"way", "repeated"}
    json.loads(Path("a/routes.geojson").read_text("utf-8"), parse_constant=pytest.fail)
    assert not re.search(r"\b(inf|nan)\b", pages_in("a")[0].read_text("utf-8"))
    assert plan.plot_convergence(Figure().subplots()).texts and not Path("a/convergence.png").exists()
    assert cli("report", "a").returncode == 0
    for page in "a/report.html", "a/routes.html":
        assert all(it.message in Path(page).read_text("utf-8") for it in plan.violations)


def test_a_cheap_plan_that_breaks_a_rule_ranks_below_a_sound_one(cli):
    stops = day(4)
    stops[0]["weight (kg)"] = 1
    sound = plan_in("sound", stops, capacity=20)
    broken = plan_in("broken", stops, capacity=20, check=[[stop["name"] for stop in stops[1:]]])
    assert broken.cost < sound.cost and cli("report", "sound", "broken", "--out", "both").returncode == 0
    page = Path("both/report.html").read_text("utf-8").replace("&#39;", "'")
    assert "with 1 rule broken" in page and "20 kg" in page and "30 km/h" in page
    assert all(it in page for it in (sound.orders.notes.lines[0], *sound.warnings))


def test_the_table_gives_its_units_and_no_more_digits_than_an_estimate_has(busy_day):
    rows = rows_in(busy_day.folder / "routes.csv")
    assert [list(row) for row in rows] == [list(row) for row in busy_day.schedule]
    assert {(it["length_unit"], it["wait_unit"], it["weight_unit"]) for it in rows} == {("km", "min", "kg")}
    assert all(re.fullmatch(r"\d+\.\d\d?", row[name]) for row in rows for name in ("leg", "total"))
    assert float(rows[-1]["total"]) == pytest.approx(busy_day.routes[-1].length, abs=0.005)


def test_the_map_numbers_the_stops_as_the_sheets_do():
    stops = [*day(3), order(3, name="Next door")]
    few = plan_in(None, stops, check=[["Customer 02", "Customer 03", "Next door"], ["Customer 01"]])
    assert labels_on_the_map(few) == ["1: Customer 01", "1: Customer 02", "2, 3", "Depot"]
    assert labels_on_the_map(plan_in(None, day(30))) == sorted(["Depot", *map(str, range(1, 31))])


def test_a_resumed_run_leaves_no_page_of_an_earlier_plan(tmp_path, no_pictures):
    plan_in(tmp_path, day(2))
    own = set((tmp_path / "drivers").iterdir())
    for path in own:
        shutil.copy(path, path.with_stem("02-spare-van"))
    (rota := tmp_path / "drivers/2024-rota.html").write_text("mine")
    antgpu.resume(tmp_path, generations=3)
    assert set((tmp_path / "drivers").iterdir()) == own | {rota}


@pytest.mark.parametrize("taken", ["drivers", "drivers/01-van.html"])
def test_a_new_run_overwrites_nothing_of_the_drivers(taken, tmp_path):
    (tmp_path / taken).parent.mkdir(exist_ok=True)
    (tmp_path / taken).write_text("mine")
    with pytest.raises(antgpu.InputError, match="drivers"):
        plan_in(tmp_path, day(2))


def test_a_run_that_cannot_be_saved_leaves_no_pages(cli, monkeypatch):
    def fill_the_disk(*_):
        assert list(Path().glob("runs/*/drivers/*.gpx"))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("antgpu.plotting.style.render", fill_the_disk)
    assert "No space" in cli("dispatch", "bakery", "--generations", 1).stderr
    assert not list(Path("runs").iterdir())
