from pytest_envfidelity.recording.read import read_recording


def recorded(folder):
    return {
        path.relative_to(folder).as_posix(): [
            (each.call.method, each.call.target, each.answer and each.answer.status)
            for each in read_recording(path).exchanges
        ]
        for path in folder.rglob("*.har")
    }


def test_a_passing_test_yields_a_probe_that_runs(pytester, shop):
    pytester.makepyfile(
        test_api=f"""
        import pytest

        @pytest.fixture
        def client(record_probe):
            return record_probe({shop().url!r}, headers={{"Authorization": "Bearer of-the-suite"}}, trust_env=False)

        def test_order(client):
            order = client.post("/orders", json={{"item": "tea"}}).json()
            assert client.get(f"/orders/{{order['id']}}").json()["item"] == "tea"

        def test_that_fails(client):
            assert client.get("/orders/99").status_code == 200

        def test_without_calls(client):
            assert client.base_url
        """
    )
    pytester.runpytest().assert_outcomes(passed=2, failed=1)
    probe = "probes/test_api.test_order.har"
    assert recorded(pytester.path) == {probe: [("POST", "/orders", 201), ("GET", "/orders/1", 200)]}
    assert "of-the-suite" not in (pytester.path / probe).read_text(encoding="utf-8")
    pytester.runpytest("--probe=probes", f"--env-http={shop('counts-from-41').url}").assert_outcomes(passed=2)


def test_a_suites_own_clients_are_recorded_one_test_at_a_time(pytester):
    pytester.makepyfile(
        test_api="""
        import asyncio, httpx, pytest

        def application(request):
            if request.url.path == "/broken":
                raise httpx.ReadError("gone")
            return httpx.Response(303 if request.method == "POST" else 200, headers={"Location": "/new"})

        OPTIONS = dict(base_url="http://app.test", transport=httpx.MockTransport(application), follow_redirects=True)
        SHARED = httpx.Client(**OPTIONS)

        @pytest.mark.parametrize("name", ["a/b", "a?b"])
        def test_shared(record_probe, name):
            assert record_probe(SHARED, "each").get("/").is_success

        def test_upload(record_probe):
            client = record_probe(SHARED, "upload.har")
            with pytest.raises(httpx.ReadError):
                client.put("/broken")
            client.post("/old", files={"file": b"data"})

        def test_async(record_probe):
            asyncio.run(record_probe(httpx.AsyncClient(**OPTIONS), "async.har").get("/a?b=1"))
        """
    )
    pytester.runpytest().assert_outcomes(passed=4)
    found = recorded(pytester.path)
    assert found.pop("upload.har") == [("PUT", "/broken", None), ("POST", "/old", 303), ("GET", "/new", 200)]
    assert found.pop("async.har") == [("GET", "/a?b=1", 200)]
    assert list(found.values()) == [[("GET", "/", 200)]] * 2
