"""What the admin routes add to the engine: bodies, statuses and paging."""

import pytest

from tests.service_process import problem


@pytest.fixture
def ensemble(service, name):
    service.create(name, "regression", members=[{"kind": "linear"}])
    service.observe(name, [{"ts": f"2026-05-{day:02}", "x": {"a": day}, "y": day} for day in range(1, 31)])
    return f"/admin/ensembles/{name}"


def test_an_ensemble_is_made_changed_and_deleted(service, name):
    new, path = {"name": name, "task": "regression", "seed": 7}, f"/admin/ensembles/{name}"
    made = service.http.post("/admin/ensembles", json=new)
    assert (made.status_code, made.json()["seed"]) == (201, 7)
    assert name in problem(service.http.post("/admin/ensembles", json=new), 409)
    assert service.patch(path, {"aggregator": {"kind": "mean"}})["aggregator"]["kind"] == "mean"
    assert "'seed' cannot change" in problem(service.http.patch(path, json={"seed": 1}), 422)
    assert [service.http.delete(path).status_code for _ in range(2)] == [204, 404]


def test_ensembles_are_listed_in_pages(service, name):
    for suffix in "ab":
        service.create(name + suffix, "regression")
    whole, page = (
        service.get("/admin/ensembles", limit=10_000),
        service.get("/admin/ensembles", offset=1, limit=1),
    )
    assert page["total"] == len(whole["ensembles"]) and page["ensembles"] == whole["ensembles"][1:2]
    assert "In the query, limit" in problem(service.http.get("/admin/ensembles?limit=0"), 422)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('{"name": "a"}', "task is missing"),
        ('{"name": "a", "task": "regression", "member": []}', "'member' is not known. These are: task, "),
        ('{"name": "a", "task": "regression", "retention": "7 days"}', "retention: A duration is"),
        ('{"name": "a", "task": "regression", "members": ["knn"]}', '{"kind": '),
        ('{"name": "a", "task": "regression", "retention": -1}', "In the body, retention: "),
        ('{"name": "a b", "task": "regression"}', "name"),
        ('{"name": "a", "task": "regression", "aggregator": {"kind": "x", "params": {"a": NaN}}}', "finite"),
        ('{"a": ' * 40 + "1" + "}" * 40, "nesting"),
    ],
)
def test_bad_settings_are_named(service, body, words):
    reply = service.http.post("/admin/ensembles", content=body, headers={"Content-Type": "application/json"})
    assert words in problem(reply, 422)


def test_a_member_is_trained_on_the_slice_asked_for(service, ensemble):
    members = f"{ensemble}/members"
    added = service.post(members, {"kind": "extra_trees", "from": "2026-05-11", "to": 20260520})
    assert (added["status"], added["trained_rows"]) == ("active", 10)
    retrain = f"{members}/{added['id']}/retrain"
    assert service.post(retrain, {"last": 5})["trained_rows"] == 5
    assert (
        service.post(retrain)["trained_rows"] == service.get(f"{members}/{added['id']}")["trained_rows"] == 30
    )
    assert "'last' is not known" in problem(service.http.post(f"{retrain}?last=5"), 422)
    assert "either last" in problem(service.http.post(retrain, json={"last": 5, "to": 20260520}), 422)
    assert service.http.post(f"{members}?wait=false", json={"kind": "random"}).status_code == 202
    assert "'m9'" in problem(service.http.get(f"{members}/m9"), 404)


def test_events_are_paged_in_both_directions_and_by_kind(service, ensemble):
    def numbers(**query):
        return [event["number"] for event in service.get(f"{ensemble}/events", **query)["events"]]

    for _ in range(2):
        service.delete(f"{ensemble}/members/{service.post(f'{ensemble}/members', {'kind': 'random'})['id']}")
    every = numbers()
    assert numbers(limit=2) == numbers(after=every[-3]) == every[-2:]
    assert numbers(before=every[-2], limit=2) == every[-4:-2]
    assert numbers(kind="member_removed") == [every[-3], every[-1]]


def test_a_series_is_deleted_whatever_its_name(service, name):
    service.observe(name, [{"series": series, "ts": 1, "y": 5} for series in ("a/b ü?", "kept")])
    service.delete(f"/admin/ensembles/{name}/series/a%2Fb%20%C3%BC%3F")
    assert [one["series"] for one in service.get(f"/admin/ensembles/{name}/series")["series"]] == ["kept"]


def test_a_setting_of_the_wrong_shape_is_shown_its_shape(service, name):
    new = {"name": name, "task": "classification", "threshold": 0.3}
    assert '{"fraud": 0.1}' in problem(service.http.post("/admin/ensembles", json=new), 422)


def test_series_names_are_listed_for_tables_and_forecasts(service, name):
    rows = [{"ts": 1, "y": 5.5, "series": series} for series in ("b", "a")]
    for task in ("regression", "forecast"):
        service.observe(f"{name}-{task}", rows, task=task)
        assert service.get(f"/admin/ensembles/{name}-{task}/series-names") == {"names": ["b", "a"]}
