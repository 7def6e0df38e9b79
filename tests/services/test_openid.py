"""Against an independent provider, on loopback."""

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from jointwatch_services.access import openid
from tests.services.support import ok

mock = pytest.importorskip(
    "oidc_provider_mock", reason="needs a provider: pip install oidc-provider-mock 'authlib>=1.7,<1.10'"
)


@pytest.fixture(scope="module")
def issuer():
    with mock.run_server_in_thread(require_client_registration=True, require_nonce=True) as server:
        yield f"http://127.0.0.1:{server.server_port}"


@pytest.fixture
def sign_in(issuer, platform, client_as, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    callback = f"{platform.settings.url}/api/v1/session/openid/callback"
    registered = ok(httpx.post(f"{issuer}/oauth2/clients", json={"redirect_uris": [callback]}))
    for name, value in {
        "issuer": issuer,
        "client_id": registered["client_id"],
        "client_secret": registered["client_secret"],
    }.items():
        monkeypatch.setenv(f"JOINTWATCH_OIDC_{name.upper()}", value)

    def sign_in(subject, page="/", elsewhere=False, **claims):
        """The browser, and where it is sent in the end."""
        httpx.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
        browser = client_as(None)
        away = browser.get("/session/openid", params={"next": page}, follow_redirects=False).headers["Location"]
        consented = httpx.post(away, data={"sub": subject})
        assert consented.is_redirect, consented.text
        back = httpx.URL(consented.headers["Location"])
        if elsewhere:
            browser.get("/session/openid", follow_redirects=False)
        end = browser.get("/session/openid/callback", params=back.params, follow_redirects=False)
        return browser, httpx.URL(end.headers["Location"])

    return sign_in


def caller(browser):
    return ok(browser.get("/session"))["caller"]


def test_the_provider_decides_the_role_at_each_sign_in(sign_in, client):
    claims = {"preferred_username": "Anna", "name": "Anna Huber"}
    first, page = sign_in("1", "/robots/a?tab=2", roles=["staff", "jointwatch-viewer", "jointwatch-engineer"], **claims)
    assert (caller(first), page) == ({"name": "anna", "role": "engineer", "user_name": "anna"}, "/robots/a?tab=2")
    (user,) = ok(client.get("/users"))["items"]
    assert (user["full_name"], user["openid"]) == ("Anna Huber", True)
    second, page = sign_in("1", roles=["staff"], **claims)
    assert (caller(first), caller(second), "no role" in page.params["error"]) == (None, None, True)


def test_a_providers_user_never_becomes_the_local_one_of_that_name(sign_in, client, monkeypatch):
    monkeypatch.setenv("JOINTWATCH_OIDC_ROLE_CLAIM", "realm_access.roles")
    monkeypatch.setenv("JOINTWATCH_OIDC_ROLES", '{"floor": "technician"}')
    ok(client.post("/users", json={"name": "boss", "password": "a long password", "role": "admin"}))
    claims = {"preferred_username": "boss", "realm_access": {"roles": ["floor"]}}
    browser, page = sign_in("2", "//127.0.0.2/elsewhere", **claims)
    assert (caller(browser)["role"], page) == ("technician", "/")
    assert caller(browser)["name"].startswith("boss-")
    ok(client.patch(f"/users/{caller(browser)['name']}", json={"disabled": True}))
    assert "disabled" in sign_in("2", **claims)[1].params["error"]


def test_an_answer_meant_for_another_attempt_is_refused(sign_in):
    browser, page = sign_in("3", elsewhere=True, roles=["jointwatch-admin"])
    assert (caller(browser), "began elsewhere" in page.params["error"]) == (None, True)


def test_an_id_token_that_the_provider_did_not_sign_is_refused(sign_in, monkeypatch):
    ask, key = openid.Provider._ask, rsa.generate_private_key(65537, 2048)

    def resigned(*arguments, **options):
        answer = ask(*arguments, **options)
        if token := answer.get("id_token"):
            claims = jwt.decode(token, options={"verify_signature": False})
            answer["id_token"] = jwt.encode(claims, key, "RS256", jwt.get_unverified_header(token))
        return answer

    monkeypatch.setattr(openid.Provider, "_ask", resigned)
    browser, page = sign_in("4", roles=["jointwatch-admin"])
    assert (caller(browser), "Signature verification failed" in page.params["error"]) == (None, True)
