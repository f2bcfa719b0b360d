import httpx

from tests.support.browser import lab_server

PAGES = ("runs/index.html", "runs/1/2.html")


def test_the_runs_pages_open_from_a_link_without_a_referrer_and_nothing_else_does(lab):
    (lab.home / "runs/1").mkdir()
    for name in (*PAGES, "runs/1/2.ipynb"):
        (lab.home / name).write_text(name)

    with lab_server(lab.home) as (url, token, _), httpx.Client(trust_env=False) as client:
        assert "/login" in client.get(f"{url}/files/runs/index.html").headers["location"]
        client.get(f"{url}/lab", params={"token": token})  # Sets the login's cookie.
        assert tuple(client.get(f"{url}/files/{name}").text for name in PAGES) == PAGES
        for name in ("dreamlab.toml", "runs/1/2.ipynb"):
            assert client.get(f"{url}/files/{name}").status_code == 403
