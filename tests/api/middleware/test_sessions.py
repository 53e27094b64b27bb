from datetime import timedelta

import pytest
from sqlalchemy import update

from tests.support.locked import refusal
from tests.support.waiting import eventually
from treefold.operations.access.keys import revoke_key
from treefold.store.rows.access import BrowserSessionRow
from treefold.store.rows.main import now


@pytest.fixture
def browser(locked):
    with locked.stranger(headers={"Accept": "text/html"}) as client:
        yield client


def sign_in(browser, key, headers=None, **form):
    return browser.post("/ui/sign-in", data={"key": key, **form}, headers=headers)


def test_a_browser_is_led_to_sign_in_and_back(locked, browser):
    key = locked.make_key("read").key
    page = browser.get("/ui/jobs?state=queued", follow_redirects=True)
    assert page.url.path == "/ui/sign-in"
    assert 'value="/ui/jobs?state=queued"' in page.text
    signed = sign_in(browser, f" {key}\n", next="/ui/jobs?state=queued")
    assert (signed.status_code, signed.headers["location"]) == (303, "/ui/jobs?state=queued")
    cookie = signed.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and key[3:] not in cookie
    assert {browser.get("/v1/jobs").status_code for _ in range(10)} == {200}
    assert refusal(browser.get("/v1/keys")) == (403, "missing_scope")


def test_only_a_local_visitor_is_told_the_data_directory(locked, browser):
    directory = str(locked.data_dir.resolve())
    assert f"--data-dir {directory}<" in browser.get("/ui/sign-in").text
    for headers in ({"X-Forwarded-For": "127.0.0.1"}, {"Host": "models.example"}):
        page = browser.get("/ui/sign-in", headers=headers).text
        assert "--data-dir DIR" in page and directory not in page


@pytest.mark.parametrize("wanted", ["//other.example", "/\\other.example", "/\t/x", "https://x"])
def test_signing_in_leads_to_no_other_site(locked, browser, wanted):
    assert sign_in(browser, locked.key, next=wanted).headers["location"] == "/"


def test_bad_sign_ins_set_no_cookie(locked, browser):
    wrong = sign_in(browser, "tf_wrong", next='"><script>')
    assert wrong.status_code == 401 and '"><script>' not in wrong.text
    assert sign_in(browser, locked.make_key("predict").key).status_code == 403
    assert sign_in(browser, locked.key, {"Origin": "https://other.example"}).status_code == 403
    assert sign_in(browser, "x" * 20_000).status_code == 413
    assert not browser.cookies


def test_a_cookie_changes_things_only_from_our_own_pages(locked, browser):
    sign_in(browser, locked.make_key("read", "write").key)
    foreign = [
        {},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ]
    for headers in foreign:
        response = browser.post("/v1/datasets", content=b"a,b\n1,2\n", headers=headers)
        assert refusal(response) == (403, "cross_site_request")
    for headers in ({"Origin": locked.url}, {"Sec-Fetch-Site": "same-origin"}):
        assert (
            browser.post("/v1/datasets", content=b"a,b\n1,2\n", headers=headers).status_code == 201
        )


@pytest.mark.parametrize("end", ["sign out", "revoke", "expire"])
def test_a_copied_cookie_dies_with_its_session(locked, browser, end):
    made = locked.make_key("read")
    sign_in(browser, made.key)
    with locked.stranger(cookies=dict(browser.cookies)) as copy:
        assert copy.get("/v1/jobs").status_code == 200
        if end == "sign out":
            assert browser.post("/ui/sign-out").status_code == 303
            assert not browser.cookies
        elif end == "revoke":
            revoke_key(locked.context, made.id)
        else:
            with locked.context.database.begin() as db:
                db.execute(
                    update(BrowserSessionRow).values(expires_at=now() - timedelta(seconds=1))
                )
        eventually(lambda: copy.get("/v1/jobs").json().get("code") == "session_ended", 10)
