"""`pgokit report`: the data in its page and, in Chromium, the page itself."""
import importlib
import json
import pkgutil
import re
from collections import Counter

import pytest

import kinds
from kinds import gcc_afdo, iprof, llvm_sample, pprof
from support import memprof
from support.browser import Browser
from support.programs import build
from support.toolbox import branches, content, counters, finding_ids, report, totals
from support.tools import pgokit, run
from support.toy import store

KINDS = [each.name for each in pkgutil.iter_modules(kinds.__path__)]
INLINING = """\
main:1000:1
 1: 100
 2: parse:600
  1: 200
  2: _Z4evalP4Node:400
   1: 400
 3: emit:200
  1: 200
 4: emit:100
  1: 100
zeta:600:70
 1: 600
_ZN5Table4findEi:400:9
 1: 400
"""
HOSTILE = ["vector<T>", "</script><script>window.ran=1</script>", "<!--<script>", "&amp;",
           "<img src=x onerror=window.ran=1>", '"quoted\\"', "@DATA@", "__proto__", "é\u2028${x}"]


def page_of(*arguments):
    page = arguments[0].with_name("report.html")
    pgokit("report", *arguments, "-o", page)
    return page


def data_of(*arguments):
    html = page_of(*arguments).read_text()
    return json.loads(re.search(r'type="application/json">([^<]*)</script>', html)[1])


def contexts(*arguments):
    """The total and the own count of each. An inlined function has a * before its name."""
    data, paths, found = data_of(*arguments), [""], {}
    for name, parent, total, own, is_inlined in data["profiles"][0]["boxes"]:
        paths.append(f"{paths[parent]} {'*' * is_inlined}{data['names'][name][-1]}".strip())
        found[paths[-1]] = total, own
    return found


def make(kind, folder, seed=1):
    (folder / str(seed)).mkdir()
    return importlib.import_module(f"kinds.{kind}").make(folder / str(seed), seed)


@pytest.mark.parametrize("kind", KINDS)
def test_the_table_the_graph_and_the_findings_agree_with_show_and_doctor(kind, tmp_path):
    profile = make(kind, tmp_path)
    data = data_of(profile)
    shown, = data["profiles"]
    assert {data["names"][name][-1]: count
            for name, count, *_ in shown["functions"] if count} == totals(profile)
    total = sum(count for _, count, *_ in shown["functions"])
    assert shown["total"] == total == sum(own for _, _, _, own, _ in shown["boxes"])
    below = Counter()
    for _, parent, count, _, _ in shown["boxes"]:
        below[parent] += count
    assert all(count == own + below[number]
               for number, (_, _, count, own, _) in enumerate(shown["boxes"], 1))

    doctor = json.loads(pgokit("doctor", profile, "--json", status=None).stdout)
    ours, = report("report", profile, "-o", tmp_path / "out.html")["profiles"]
    assert (ours["verdict"], ours["findings"]) == (doctor["verdict"], doctor["findings"])
    assert sorted(each["id"] for each in shown["findings"]) == sorted(finding_ids(doctor))


@pytest.mark.parametrize("kind", KINDS)
def test_the_calls_agree_with_show(kind, tmp_path):
    profile = make(kind, tmp_path)
    data = data_of(profile)
    calls = data["profiles"][0]["calls"]
    names = [data["names"][name][-1] for name, *_ in calls]
    assert {(caller, names[callee]): measures for caller, (_, _, _, *callees) in zip(names, calls)
            for callee, *measures in callees} == {
        (caller["name"], call["name"]): [call.get(key, 0) for key in ("weight", "inlined", "calls")]
        for caller in report("show", profile, "--function", ".")["calls"]
        for call in caller["callees"]}


def test_inline_trees_join_the_calls_of_one_callee(tmp_path):
    assert contexts(store(tmp_path / "a.prof", INLINING)) == {
        "main": (1000, 100), "main *parse": (600, 200), "main *parse *_Z4evalP4Node": (400, 400),
        "main *emit": (300, 300), "zeta": (600, 600), "_ZN5Table4findEi": (400, 400)}


def test_gcc_has_inline_trees(tmp_path):
    found = contexts(gcc_afdo.make(tmp_path, 1))
    assert any(" *" in path for path in found)
    assert all(re.fullmatch(r"\S+( \*\S+)*", path) for path in found)


def test_full_contexts_are_calls_unless_they_were_inlined(tmp_path):
    text = "[main:3 @ a]:5:1\n 1: 5\n !Attributes: 1\n[main:3 @ a:1 @ b]:7:1\n 1: 7\n"
    assert contexts(store(tmp_path / "a.prof", text)) == {
        "main": (12, 0), "main *a": (12, 5), "main *a b": (7, 7)}


def test_a_context_that_is_also_in_its_base_counts_once(tmp_path):
    text = "main:12:1\n 1: 5\n 2: a:7\n  1: 7\n  !Attributes: 4\na:7:1\n 1: 7\n"
    assert contexts(store(tmp_path / "a.prof", text)) == {"main": (5, 5), "a": (7, 7)}


def test_pprof_has_whole_stacks(tmp_path):
    (tmp_path / "a.pprof").write_bytes(pprof.encode({
        ("main.c+1", "main.a+2 main.b+7", "main.main+1"): 3, ("main.b+1", "main.main+2"): 2},
        period=10))
    assert contexts(tmp_path / "a.pprof") == {
        "main.main": (50, 0), "main.main main.b": (50, 20), "main.main main.b *main.a": (30, 0),
        "main.main main.b *main.a main.c": (30, 30)}


def test_memprof_has_bytes_by_stack(tmp_path):
    main, grow = memprof.Frame("main"), memprof.Frame("grow", is_inlined=True)
    text = memprof.yaml([memprof.Context([grow, memprof.Frame("load"), main], 64),
                         memprof.Context([main], 8)])
    assert contexts(store(tmp_path / "a.yaml", text)) == {
        "main": (72, 8), "main load": (64, 0), "main load *grow": (64, 64)}


def test_iprof_has_inlined_counters_and_sampled_stacks(tmp_path):
    text = json.dumps({
        "version": "1.0.0", "types": [{"id": 0, "name": "A"}, {"id": 1, "name": "void"}],
        "methods": [{"id": id, "name": name, "signature": [0, 1]} for id, name in enumerate("fg")],
        "callCountProfiles": [{"ctx": "1:0<0:4", "records": [5]}],
        "virtualInvokeProfiles": [{"ctx": "0:4", "records": [0, 99]}],
        "samplingProfiles": [{"ctx": "1:2<0:4", "records": [3]}]})
    assert contexts(store(tmp_path / "a.iprof", text)) == {
        "A.f():void": (8, 0), "A.f():void *A.g():void": (5, 5), "A.f():void A.g():void": (3, 3)}


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """50,000 functions of 10 samples each, with inlinees of 1 and 7."""
    return store(tmp_path_factory.mktemp("wide") / "wide.prof", "".join(
        f"f{n}:10:1\n 1: 2\n 2: light:1\n  1: 1\n 3: heavy:7\n  1: 7\n" for n in range(50000)))


def test_the_lightest_contexts_are_pruned_and_still_count(wide):
    found = contexts(wide)
    assert Counter(found.values()) == {(10, 2): 50000, (7, 7): 50000}
    shown, = report("report", wide, "-o", wide.with_name("out.html"))["profiles"]
    assert (shown["contexts"], shown["contexts_kept"], shown["total"]) == (150000, 100000, 500000)


def test_two_profiles_have_the_figures_of_overlap(tmp_path):
    a, b = llvm_sample.make(tmp_path, 1), llvm_sample.make(tmp_path, 2)
    data, expected = data_of(a, b), report("overlap", a, b, "--top", 99)
    assert data["comparison"]["overlap"] == pytest.approx(expected["overlap"])
    assert [(data["names"][name][-1], loss) for name, *_, loss in data["comparison"]["movers"]] == [
        (each["name"], pytest.approx(each["loss"], abs=1e-5)) for each in expected["contributors"]]
    assert report("report", a, b, "-o", tmp_path / "out.html")["overlap"] == expected["overlap"]


def test_two_iprof_files_have_the_causes_of_overlap(tmp_path):
    work = iprof.Method("App", "work")
    a, b = (iprof.write(tmp_path / f"{at}.iprof", iprof.Profile({
        (iprof.CONDITIONALS, ((work, at),)): [(at + 3, 0, 900), (at + 20, 1, 100)]}))
        for at in (7, 10))
    expected = report("overlap", a, b)["loss"]
    assert data_of(a, b)["comparison"]["losses"] == [[*each.values()] for each in expected.values()]
    assert expected["moved"]["a"] == 100


def test_a_finding_says_which_of_two_profiles_it_is_about(tmp_path):
    thick, thin = (branches(tmp_path / str(count), {"f": [count]}) for count in (10**9, 1))
    lines = pgokit("report", thick, thin, "-o", tmp_path / "out.html").stderr.splitlines()
    assert lines[0] == f"pgokit: in {thin}:" and "more samples are needed" in lines[1]


def test_a_binary_is_checked_for_staleness(toy, tmp_path):
    shown, = data_of(branches(tmp_path / "a.fdata", {"gone": [9]}), "-b", toy.path)["profiles"]
    assert shown["stale"] == 100


def test_a_raw_heap_profile_is_named_by_its_binary(tmp_path):
    binary = build(tmp_path / "program", "clang++", "-O2", "-gmlt", "-fmemory-profile",
                   "-fdebug-info-for-profiling", "-fno-omit-frame-pointer", "-Wl,--build-id",
                   "heap/main.cpp", "heap/blocks.cpp", "heap/tables.cpp")
    run(binary, cwd=tmp_path)
    raw, = tmp_path.glob("memprof.profraw*")
    assert all(path.startswith("0x") for path in contexts(raw))
    named = contexts(raw, "-b", binary)
    assert any(re.search(r"\bmain \*?_Z", path) for path in named)
    assert sum(own for _, own in named.values()) == report("show", raw, "-b", binary)["total"]


def test_standard_input_and_output():
    page = pgokit("report", "-", "-o", "-", input=INLINING).stdout
    assert '"path":"standard input"' in page and page.endswith("</html>\n")


@pytest.mark.parametrize("arguments, id", [
    ("a.prof -o a.prof", "usage"), ("a.prof b.prof -o link", "usage"),
    ("a.prof -b b.prof -o b.prof", "usage"), ("a.prof - -o old.html", "usage"),
    ("empty.prof -o old.html", "empty-profile"), ("a.prof bad.prof -o old.html", "damaged"),
    ("a.prof -o nowhere/new.html", "io")])
def test_a_failure_leaves_every_file_as_it_was(arguments, id, tmp_path):
    for name, text in {"a.prof": INLINING, "b.prof": INLINING, "empty.prof": "f:0:0\n 1: 0\n",
                       "bad.prof": INLINING + " 2: ?\n", "old.html": "old"}.items():
        store(tmp_path / name, text)
    (tmp_path / "link").symlink_to("b.prof")
    before = content(tmp_path)
    assert finding_ids(report("report", *arguments.split(), status=2, cwd=tmp_path)) == [id]
    assert content(tmp_path) == before


@pytest.mark.parametrize("arguments", ["-o x", "a", "a b c -o x", "a -o - --json"])
def test_usage(arguments, tmp_path):
    assert "pgokit report PROFILE" in pgokit("report", *arguments.split(), status=2,
                                             cwd=tmp_path).stderr


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    """Whatever a test does, the page logs nothing and asks for nothing but itself."""
    yield chromium
    console, requests = chromium.console(), set(chromium.requests())
    assert not console
    assert requests - {"data:,"} == {chromium.driver.current_url}


@pytest.fixture
def page(browser, tmp_path):
    browser.open(page_of(store(tmp_path / "a.prof", INLINING)))
    return browser


def widths(browser):
    """Of the boxes, in percent of the graph's."""
    return dict(browser.evaluate("""[...document.querySelectorAll(".box")].map(box =>
        [box.textContent, Math.round(100 * box.offsetWidth / box.parentNode.offsetWidth)])"""))


@pytest.mark.slow
@pytest.mark.xdist_group("chromium")
class TestInChromium:
    @pytest.mark.parametrize("kind", KINDS)
    def test_every_kind_renders(self, browser, kind, tmp_path):
        a, b = make(kind, tmp_path, 1), make(kind, tmp_path, 2)
        browser.open(page_of(a, b))
        for side, profile in enumerate([a, b], 1):
            browser.find(f"#sides button:nth-child({side})").click()
            hottest = report("show", profile)["hottest"][0]
            assert browser.texts("#functions tbody tr:first-child td")[:3:2] == [
                hottest["demangled"], f"{hottest['count']:,}"]
            assert len(browser.texts(".box")) > 2
        assert float(browser.find("#overlap").text[:-1]) == pytest.approx(
            report("overlap", a, b)["overlap"], abs=0.01)

    def test_search(self, page):
        page.press("/", *"table FIND")
        assert page.texts("#functions .name") == page.texts(".box.match") == ["Table::find(int)"]
        assert page.find("#graph-matches").text.startswith("20.00%")
        page.press("ESCAPE", *"_z4eval")
        assert page.texts(".box.match") == ["eval(Node*)"]
        assert page.find("#functions .pager").text == "No function matches."
        page.press("ESCAPE")
        assert len(page.texts("#functions .name")) == 3 and not page.texts(".box.match")

    def test_sort(self, page):
        main, zeta, find = "main", "zeta", "Table::find(int)"
        assert page.texts("#functions .name") == [main, zeta, find]
        for column, order in [("Entries", [zeta, find, main]), ("Entries", [main, find, zeta]),
                              ("Function", [main, find, zeta]), ("Count", [main, zeta, find])]:
            page.find("#functions th button", column).send_keys("\n")
            assert page.texts("#functions .name") == order
            assert page.texts("#functions th[aria-sort]") == [column]

    def test_zoom(self, page):
        whole = {"all": 100, "main": 50, "zeta": 30, "Table::find(int)": 20, "parse": 30,
                 "emit": 15, "eval(Node*)": 20}
        assert widths(page) == whole
        page.find(".box", "parse").click()
        assert widths(page) == {"all": 100, "main": 100, "parse": 100, "eval(Node*)": 67}
        page.find("#reset").click()
        assert widths(page) == whole
        page.find("#functions .name", "zeta").click()
        assert widths(page) == {"all": 100, "zeta": 100}

    def test_zoom_by_keyboard(self, page):
        page.press("TAB", "TAB", "TAB", "DOWN", "DOWN", "RIGHT")
        assert page.texts("#graph-detail span") == ["emit", "15.00% · 300 samples · inlined"]
        page.press("ENTER")
        assert widths(page) == {"all": 100, "main": 100, "emit": 100}
        page.press("UP", "ENTER")
        assert widths(page)["emit"] == 30
        page.press("ESCAPE")
        assert widths(page)["emit"] == 15

    def test_a_narrow_box_has_the_part_of_its_name_that_tells_most(self, page):
        for name, room, label in [
                ("ns::Map<int, Pair<a::b> >::find(a::b const&) const", 12, "Map::find"),
                ("ns::Less::operator()(int, int)", 12, "operator()"),
                ("ns::Key::operator<(ns::Key)", 16, "Key::operator<"),
                ("<alloc::Vec<T> as core::Drop>::drop::<u8>", 12, "Vec::drop"),
                ("example.org/net/http.(*conn).serve.func1", 12, "serve.func1"),
                ("a.b.Tree.<init>(a.b.Tree, int[]):void", 12, "Tree.<init>"),
                ("src/parse.c;next_token.cold", 12, "next_token.cold"),
                ("parse_number/parse.c/1", 12, "parse_number"),
                ("unsigned long ns::Map<int>::count<a::b>(a::b) const", 20, "ns::Map::count"),
                ("ns::Key::operator unsigned int() const", 30, "ns::Key::operator unsigned int"),
                ("[not symbolized]", 5, "[not symbolized]"), ("f<T>(int)", 12, "f<T>(int)")]:
            assert page.evaluate("shortened(...arguments)", name, room) == label

    def test_callers_and_callees_can_be_followed(self, browser, tmp_path):
        browser.open(page_of(store(tmp_path / "a.prof", INLINING + " 2: 0 parse:9\n")))
        assert browser.texts("#chosen-name, #callers p") == [
            "main", "The profile has no callers for it."]
        assert browser.texts("#callees td") == ["parse", "600", "60.00%", "yes",
                                                "emit", "300", "30.00%", "yes"]
        browser.find("#callees button", "parse").send_keys("\n")
        assert browser.find("#chosen-figures").text == (
            "200 samples in itself (10.00%) · 600 with what is below it (30.00%)")
        assert browser.texts("#callers td") == ["main", "600", "100.00%", "–", "yes",
                                                "Table::find(int)", "–", "–", "9", ""]
        assert [text.split(":")[0] for text in browser.texts("#meanings p")] == ["Weight", "Calls"]
        browser.find("#locate").click()
        assert widths(browser)["parse"] == 100
        browser.find(".box", "eval(Node*)").click()
        assert browser.texts("#chosen-name, #callers .name") == ["eval(Node*)", "parse"]
        browser.find("#back").click()
        assert browser.find("#chosen-name").text == "parse"
        browser.press("/", *"zeta")
        assert not browser.find("#chosen").is_displayed()
        browser.find("#functions .name", "zeta").click()
        assert browser.find("#chosen-name").text == "zeta"
        browser.find("#back").click()
        assert browser.texts("#callees .name") == ["eval(Node*)"]

    def test_source_lines_have_counts_and_stay_text(self, browser, tmp_path):
        (tmp_path / "toy").mkdir()
        store(tmp_path / "toy/main.go", "\n" * 99 + "\n".join(HOSTILE))
        (tmp_path / "a.pprof").write_bytes(pprof.encode(
            {("main.main+1",): 3000, (f"main.main+{len(HOSTILE) - 1}",): 2}, period=10))
        browser.open(page_of(tmp_path / "a.pprof", "--source", tmp_path), width=390)
        assert browser.texts("#source h3") == ["toy/main.go:100"]
        assert browser.texts(".lines td:last-child") == HOSTILE
        assert browser.texts(".lines tr:nth-child(2) td")[:2] == ["3,000", "101"]
        assert not browser.texts("img") and not browser.evaluate("window.ran")
        assert browser.evaluate("document.documentElement.scrollWidth") <= 390

    def test_long_names_and_their_figures_fit_a_phone(self, browser, tmp_path):
        scope = "_ZNSt10_HashtableIiSt4pairIKiSt6vectorIlSaIlEEESaIS5_ENSt8__detail10_Select1stEE"
        a = store(tmp_path / "a.prof", f"{scope}6rehashEm:9000000000:1\n 1: 8000000000 f:7\n"
                  f" 2: {scope}5clearEv:1000000000\n  1: 1000000000\n")
        browser.open(page_of(a, store(tmp_path / "b.prof", INLINING)), width=390)
        assert browser.texts("#chosen-name .short, #callees .short, #functions .short") == [
            "std::_Hashtable::rehash", "std::_Hashtable::clear", "std::_Hashtable::rehash"]
        assert browser.evaluate("""[...document.querySelectorAll("html, .rows, .short")]
            .filter(each => each.scrollWidth > each.clientWidth).length""") == 0
        assert browser.find("#functions td").size["width"] > 320

    def test_the_curve_and_the_findings(self, page, tmp_path):
        assert page.find("#curve-text").text == (
            "Half of the total is in 1 function, 90% in 3 and 99% in 3.")
        page.find("#curve").click()
        assert page.find("#curve-text").text == "100.00% is in the hottest 3 functions."
        doctor = report("doctor", tmp_path / "a.prof")
        assert page.find("#verdict").text == doctor["verdict"]
        assert page.texts("#findings b + p") == [each["message"] for each in doctor["findings"]]

    def test_light_and_dark(self, browser, tmp_path):
        def is_dark():
            colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
            return int(re.search(r"\d+", colour)[0]) < 128

        for scheme in "light", "dark":
            browser.open(page_of(store(tmp_path / "a.prof", INLINING)), scheme)
            assert is_dark() == (scheme == "dark")
            browser.find("#theme").click()
            assert is_dark() != (scheme == "dark")

    def test_names_stay_text(self, browser, tmp_path):
        a = counters(tmp_path / "<img src=x>", {(name, 1): [9] for name in HOSTILE})
        a.write_bytes(a.read_bytes() + b"a\x1b\xff\n1\n1\n9\n")
        browser.open(page_of(a, counters(tmp_path / "<!--", {("other", 1): [1]})))
        names = {*HOSTILE, r"a\x1b\xff"}
        assert set(browser.texts("#functions .name")) == names
        browser.find("#functions .name", HOSTILE[1]).click()
        assert browser.texts(".box") == ["all", HOSTILE[1]]
        browser.press("/", *"</script>")
        assert browser.texts("#movers .name") == [HOSTILE[1]]
        assert str(a) in browser.find("h1").get_attribute("textContent")
        assert not browser.texts("img") and not browser.evaluate("window.ran")

    def test_a_count_past_2_to_the_53_is_exact(self, browser, tmp_path):
        browser.open(page_of(branches(tmp_path / "a.fdata", {"f": [2**62 + 1]})))
        assert f"{2**62 + 1:,}" in browser.texts("#functions td")

    def test_the_loss_is_explained(self, browser, tmp_path):
        a = counters(tmp_path / "a", {("same", 1): [4], ("edited", 1): [3], ("gone", 1): [1],
                                      ("local.llvm.1", 1): [2]})
        b = counters(tmp_path / "b", {("same", 1): [5], ("edited", 2): [1],
                                      ("local.llvm.2", 1): [4]})
        browser.open(page_of(a, b))
        assert browser.texts("#losses td") == [
            "in common", "40.00%", "40.00%",
            "shifted, in functions that ran in both", "0.00%", "10.00%",
            "in functions that ran only here", "10.00%", "0.00%",
            "in functions whose hash changed", "30.00%", "10.00%",
            "in functions that were only renamed", "20.00%", "40.00%"]
        assert browser.texts("#movers td:nth-child(2)") == [
            "renamed", "new hash", "only in A", "shifted"]
        assert len(browser.texts("#advice p")) == 2

    def test_any_of_50000_functions_can_be_reached_in_a_small_document(self, browser, wide):
        browser.open(page_of(wide))
        assert "100,000 of 150,000" in browser.find("#graph-pruned").text
        browser.find("#functions button", "Next").click()
        assert browser.find("#functions [role=status]").text == "21–40 of 50,000"
        browser.press("/", *"f49999")
        assert browser.texts("#functions .name") == ["f49999"]
        for _ in range(3):
            assert len(browser.texts("*")) < 2000
            browser.find(".group.match:not(.above):last-child").click()
        browser.find(".box.match:not(.group)").click()
        assert widths(browser)["f49999"] == 100
