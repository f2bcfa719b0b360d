import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.memory.credentials import MASK, holds_credential, mask_credentials


def noise(length):
    """Keys are assembled at run time, so that no scanner takes one for real."""
    return ("aB3dE5gH7j" * length)[:length]


def armour(edge):
    return f"-----{edge} RSA " + "PRIVATE KEY-----"


PREFIXES = "sk- sk-proj- sk-ant-api03- sk-or-v1- sk_live_ rk_test_ whsec_ AIza ya29. GOCSPX- ghp_"
PREFIXES += " github_pat_ glpat- xoxb-1- xapp-1- hf_ npm_ pypi-Ag gsk_ xai- pplx- r8_ nvapi-"
KEYS = [prefix + noise(48) for prefix in PREFIXES.split()]
KEYS += ["AKIA" + noise(16).upper(), f"eyJ{noise(20)}.eyJ{noise(30)}.{noise(43)}"]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
@pytest.mark.parametrize("context", ["{}", "İ use {}.", "密钥是{}。", r'"one\n{}"'])
def test_a_provider_key_is_masked_wherever_it_stands(key, context):
    assert holds_credential(context.format(key))
    assert mask_credentials(context.format(key)) == context.format(MASK)


@pytest.mark.parametrize(
    ("context", "secret"),
    [
        ("api_key={}", noise(20)),
        ("export MISTRAL_KEY={} && run", noise(32)),
        ("aws_secret_access_key = {}", noise(20) + "/" + noise(19)),
        ('"password": "{}", "user": "ann"', "swordfish"),
        (r"\"password\": \"{}\"", "open sesame 7"),
        ("İ think my password is {}.", "hunter2"),
        ("The password for the wifi is {}", "Tr0ub4dor&3"),
        ("DB_PASS={}", "p@ssword"),
        ("Authorization: Bearer {}", noise(24)),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("postgres://ann:{}@db.example/app", "p@ss"),
        ("redis://:{}@cache:6379", "swordfish"),
    ],
)
def test_a_named_secret_is_masked_and_its_name_stays(context, secret):
    assert mask_credentials(context.format(secret)) == context.format(MASK)
    assert not holds_credential(context.format(MASK))


@pytest.mark.parametrize("newline", ["\n", "\r\n", r"\n"])
@pytest.mark.parametrize("ending", [[armour("END")], []])
def test_a_private_key_is_masked_even_if_cut_short(newline, ending):
    key = newline.join([armour("BEGIN"), noise(64), noise(64), noise(7), *ending])
    assert mask_credentials(f"Here:\n{key}\nIs it valid?") == f"Here:\n{MASK}\nIs it valid?"


@pytest.mark.parametrize(
    "text",
    [
        "My password is expired, and the secret is patience.",
        "The password is 12-character at least",
        "The key is consistency. Basic understanding helps the bearer of news.",
        "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b",
        "id: 123e4567-e89b-12d3-a456-426614174000",
        "token = get_token()",
        "token = self.oauth2_token",
        "password: SecretStr",
        "API_KEY=$API_KEY",
        'password = "${DB_PASSWORD}"',
        "api_key=<your-key-here>",
        "cache_key = user42_profile",
        "max_tokens=100000000",
        "PWD=/home/ann2/app",
        "Authorization: Bearer YOUR_TOKEN",
        "https://example.com:8080/people/@ann",
        "git checkout task-1234567890123456789012 sk-learn-pipeline-for-2026-models",
        f"It starts with {armour('BEGIN')} and ends with {armour('END')}.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_credentials(text) == text
    assert not holds_credential(text)


FRAGMENTS = [*KEYS[:3], MASK, armour("BEGIN"), noise(20), "password", "token", "Bearer ", "://"]


@given(st.lists(st.sampled_from([*FRAGMENTS, *"=:@\"' \n."]) | st.text(max_size=3)).map("".join))
def test_masking_leaves_nothing_to_mask(text):
    masked = mask_credentials(text)
    assert mask_credentials(masked) == masked
    assert not holds_credential(masked)
    assert holds_credential(text) == (masked != text)
