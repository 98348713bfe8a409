"""The page in Chromium, against a real server."""

import re
from itertools import combinations

import pytest
from playwright.sync_api import expect
from sklearn.tree import DecisionTreeClassifier

from dtcore.sklearn import from_sklearn
from dtcore.store import Store
from tests import trees
from tests.server import serve, wait_for
from tests.trees import build, categorical, leaf, mean, numeric, split


def field(page, name):
    return page.get_by_label(name, exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_answer(page, verdict, nodes):
    expect(page.locator(f"#node-{nodes[-1]}")).to_have_attribute("aria-current", "true")
    expect(page.locator("#verdict strong")).to_have_text(verdict)
    lit = page.locator(".node.lit").evaluate_all("cards => cards.map(card => card.id)")
    assert lit == [f"node-{node}" for node in nodes]


def test_the_path_follows_the_form(page, visit):
    visit("loans", trees.loans())
    expect(field(page, "income")).to_have_value("50000")
    expect_answer(page, "no", [0, 2, 3])
    expect(page.locator("#reasons li")).to_have_count(2)
    expect(page.locator("#contributions")).to_contain_text("income+")

    field(page, "housing").select_option(label="rent")
    expect_answer(page, "yes", [0, 2, 4])
    field(page, "income slider").press("Home")
    expect_answer(page, "yes", [0, 1])
    field(page, "income is missing").check()
    expect_answer(page, "yes", [0, 2, 4])
    expect(page.locator("#path")).to_contain_text("income is missing, so age is 49 (> 25.5)")

    field(page, "age").fill("4,9")
    expect(field(page, "age")).to_have_accessible_description(re.compile("number"))
    expect(page.locator("#reasons")).to_be_hidden()
    expect(page.locator(".node.lit")).to_have_count(0)

    button(page, "Fill with the example").click()
    expect_answer(page, "no", [0, 2, 3])
    expect(field(page, "age")).to_have_accessible_description("")
    page.locator("#counterfactuals button", has_text="income").click()
    expect_answer(page, "yes", [0, 1])


def test_only_live_traffic_is_drift(page, visit, server):
    visit("drifting", trees.loans())
    row = {"income": 10, "age": None, "housing": "own"}
    assert server.post("/models/drifting/predict", json={"instances": [row] * 300}).ok
    wait_for(lambda: server.get("/models/drifting/drift").json()["rows"] >= 300)
    page.reload()
    expect(page.locator("#drift")).to_contain_text(re.compile("shifted.* 300 recent rows"))
    expect(page.locator("#drift tr", has_text="age").locator("td")).to_have_text(
        ["age", "0%", "100%", "0%"]
    )


def test_an_imported_tree_claims_no_missing_rate_in_training(page, visit, server):
    visit("imported", from_sklearn(DecisionTreeClassifier().fit([[1], [3]], [0, 1])).tree)
    assert server.post("/models/imported/predict", json={"features": {"x0": None}}).ok
    wait_for(lambda: server.get("/models/imported/drift").json()["rows"])
    page.reload()
    expect(page.locator("#drift tr", has_text="x0").locator("td")).to_have_text(
        ["x0", "\N{EN DASH}", "100%", "0%"]
    )


def test_promoting_and_rolling_back(page, visit, server, folder):
    visit("released", trees.loans(), trees.loans(60_000.0), trees.marked(7))
    outcome = page.locator("#outcome")

    def expect_live(version):
        expect(outcome).to_contain_text(f"Version {version} is now live.")
        assert server.get("/models/released").json()["live"] == version

    field(page, "income").fill("45000")
    page.locator("#version").select_option("2")
    expect_answer(page, "yes", [0, 1])
    expect(field(page, "income")).to_have_value("45000")
    button(page, "Promote version 2").click()
    expect(outcome).to_have_text("Give the admin token first.")
    field(page, "Admin token").fill("sésame")
    button(page, "Promote version 2").click()
    expect_live(2)

    page.locator("#version").select_option("3")
    button(page, "Promote version 3").click()
    expect(outcome).to_contain_text(re.compile("would break.*regression"))
    button(page, "Promote version 3 anyway").click()
    expect_live(3)
    button(page, "Roll back").dblclick()
    expect_live(2)

    Store(folder).promote("released", 1, canary=10)
    page.locator("#version").select_option("1")
    expect(page.locator("#candidate")).to_contain_text("Version 1 is a canary: it answers 10%")
    button(page, "End the canary").click()
    expect(outcome).to_contain_text("Version 2 stays live.")
    expect(page.locator("#candidate")).to_be_hidden()


def test_the_buttons_act_only_on_what_the_page_shows(page, visit, folder):
    visit("stale", trees.loans(), trees.loans(60_000.0), trees.loans(70_000.0))
    store, outcome = Store(folder), page.locator("#outcome")
    store.promote("stale", 2)
    store.promote("stale", 3, canary=10)
    page.reload()
    field(page, "Admin token").fill("sésame")
    expect(button(page, "End the canary")).to_be_visible()
    store.end_trial("stale")
    button(page, "End the canary").click()
    expect(outcome).to_contain_text("Version 2 stays live.")
    store.promote("stale", 3)
    button(page, "Roll back").click()
    expect(outcome).to_contain_text("expected to be live, but version 3 is")
    assert store.live("stale") == 3


def test_a_shadow_shows_its_agreement(page, visit, server, folder):
    visit("shadowed", trees.loans(), trees.loans(60_000.0))
    Store(folder).promote("shadowed", 2, shadow=True)
    page.reload()
    expect_answer(page, "no", [0, 2, 3])
    rows = [{"income": income, "age": 30, "housing": "own"} for income in (0, 10, 20, 45_000)]
    assert server.post("/models/shadowed/predict", json={"instances": rows}).ok
    wait_for(lambda: "0.75" in server.get("/models/shadowed").text)
    page.reload()
    expect(page.locator("#candidate")).to_contain_text("It agrees on 75% of 4 rows.")


def test_users_text_stays_text(page, visit):
    name, category, label = "<img src=x>", "<b>&amp;</b>", "</span><i>yes"
    code = 2**60 + 1
    inner = split("__proto__", [[code], [code + 1]], leaf(1, 9), leaf(9, 1))
    root = split(name, [[category], ["plain"]], inner, leaf(9, 1))
    features = [categorical(name, category, "plain"), categorical("__proto__", code, code + 1)]
    visit("märkup", build(root, features, categorical("<u>y", label, "no")))
    field(page, "__proto__").select_option(label=str(code + 1))
    expect_answer(page, label, [0, 1, 4])
    for part in ("fields", "tree", "path", "reasons"):
        expect(page.locator(f"#{part}")).to_contain_text(name)
        expect(page.locator(f"#{part}")).to_contain_text(category)
    expect(page.locator("img, i, u, main b:not(#counterfactuals b)")).to_have_count(0)


@pytest.mark.parametrize("style", ["cart", "c45", "auto"])
def test_every_kind_of_tree_is_drawn_as_it_answers(page, visit, server, style):
    tree = trees.random_tree(3, task="classification", style=style)
    visit(style, tree)
    row = server.get(f"/models/{style}").json()["example"]
    for name in row:
        field(page, f"{name} is missing").check()
    answer = server.post(f"/models/{style}/predict", json={"features": dict.fromkeys(row)}).json()
    expect(page.locator("#path li", has_text=" is missing")).to_have_count(len(answer["path"]))
    nodes = [*(step["node"] for step in answer["path"]), answer["leaf"]]
    expect_answer(page, str(answer["prediction"]).lower(), nodes)
    expect(page.locator("#tree")).not_to_contain_text(re.compile(r"\d{9}"))  # a date's seconds
    boxes = page.locator(".node").evaluate_all("all => all.map(c => [c.offsetLeft, c.offsetTop])")
    width = page.locator("#node-0").bounding_box()["width"]
    assert all(a[1] != b[1] or abs(a[0] - b[0]) >= width for a, b in combinations(boxes, 2))


def test_a_large_tree_by_keyboard_on_a_phone(page, visit):
    level = [(value + 0.5, mean(float(value))) for value in range(4096)]
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=True)
        level = [(high, split("x", cut, left, right)) for (cut, left), (high, right) in pairs]
    page.set_viewport_size({"width": 375, "height": 667})
    visit("large", build(level[0][1], [numeric("x", 0, 4095)], numeric("y")))
    field(page, "x").fill("0")
    expect_answer(page, "0", [2**depth - 1 for depth in range(13)])
    expect(page.locator("#verdict")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    expect(page.locator(".node")).to_have_count(25)

    button(page, "Fold to the path").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#node-5")).to_be_focused()
    expect(page.locator(".node")).to_have_count(27)

    field(page, "At least").fill("4000")
    page.locator("#counterfactuals button").first.press("Enter")
    expect(page.locator("#verdict strong")).to_have_text("4,000")


def test_a_wide_split_opens_a_few_branches_at_a_time(page, visit):
    codes = range(200)
    root = split("code", [[code] for code in codes], *(mean(float(code)) for code in codes))
    visit("wide", build(root, [categorical("code", *codes)], numeric("y")))
    field(page, "code").select_option(label="150")
    expect_answer(page, "150", [0, 151])
    button(page, "193 more branches").click()
    expect(button(page, "183 more branches")).to_be_visible()


def test_behind_a_prefix_and_a_token(page, tmp_path):
    Store(tmp_path).publish(trees.loans(), "loans")
    urls = []
    with serve(tmp_path, env={"DTSERVE_API_TOKEN": "sesame"}) as server:

        def proxy(route):
            urls.append(url := route.request.url)
            route.continue_(url=url.replace("/trees/", "/", 1))

        page.route("**/*", proxy)
        page.goto(f"{server.url}/trees/")
        field(page, "API token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("This is not the API token.")
        field(page, "API token").fill("sesame")
        page.keyboard.press("Enter")
        expect_answer(page, "no", [0, 2, 3])
        assert all(url.startswith(f"{server.url}/trees/") for url in urls)
        assert "sesame" not in str([*urls, page.url])
        assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie") == "0"
        page.goto("about:blank")


def test_only_the_pages_own_files_are_served(client):
    assert "default-src 'none'" in client.get("/").headers["Content-Security-Policy"]
    for path in ("/page/..", "/page/app.py", "/page/..%2Fapp.py"):
        assert client.get(path).status_code == 404


def test_a_rare_event_is_shown_by_its_rate(page, visit):
    visit("rare", trees.rare_event())
    expect(page.locator("#verdict")).to_contain_text("bad 3.1% (12 of 387)")
    expect(page.locator("#node-4")).to_contain_text("bad 20.0% (10 of 50)estimate 18.0%")
    fill = "cards => cards.map(card => getComputedStyle(card).backgroundColor)"
    assert len(set(page.locator(".node.leaf").evaluate_all(fill))) == 3
    field(page, "Probability of bad: at most").fill("0.01")
    page.locator("#counterfactuals button", has_text="gives bad 0.2%").click()
    expect_answer(page, "good", [0, 1])
