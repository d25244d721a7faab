import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.text.secrets.redaction import is_secret_field, pattern_problem, redact

# Fake secrets are put together here, so that no scanner finds a whole one in the repository.
NOISE = "q7Zr2Kx9" + "Lm4Vb8Tn" + "3Wc6Yd1P" + "f5Hs0JgA" + "uE2i"
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
EMAIL = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+"


@pytest.mark.parametrize(
    ("label", "prefix", "rest"),
    [
        ("aws-key", "AKIA", NOISE[:16].upper()),
        ("github-token", "ghp_", NOISE),
        ("github-token", "github_pat_", f"{NOISE}_{NOISE}"),
        ("gitlab-token", "glpat-", NOISE[:20]),
        ("slack-token", "xoxb-", f"1234-5678-{NOISE}"),
        ("slack-webhook", "hooks.slack.com/", f"services/T01/B02/{NOISE}"),
        ("stripe-key", "sk_live_", NOISE),
        ("google-key", "AIza", NOISE[:35]),
        ("openai-key", "sk-", NOISE),
        ("openai-key", "sk-proj-", f"{NOISE}_{NOISE}"),
        ("anthropic-key", "sk-ant-", f"api03-{NOISE}"),
        ("npm-token", "npm_", NOISE),
        ("pypi-token", "pypi-Ag", NOISE),
        ("huggingface-token", "hf_", NOISE),
        ("jwt", "eyJ", f"{NOISE}.{NOISE}.{NOISE}"),
    ],
)
@pytest.mark.parametrize("around", ["{}", "use {}, then", "キーは{}です", 'API_KEY="{}"', "line\\n{}"])
def test_tokens_are_known_by_their_shape(label, prefix, rest, around):
    assert redact(around.format(prefix + rest)) == (around.format(f"[REDACTED:{label}]"), [label])


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("DB_PASSWORD={} make run", "hunter2"),
        ("export PGPASSWORD={}", "letmein"),
        ("DB_PASS={}", "p@ss!word"),
        ('password: "{}"', "x"),
        ("db:\n  password: {}\n  port: 1", "letmein"),
        ("the password: {}.", "hunter2"),
        ("my password is {}", "hunter2"),
        ('{{"client_secret": "{}"}}', "correct horse"),
        ('{{\\"password\\": \\"{}\\"}}', "hunter2"),
        ("config[\"password\"] = '{}'", "hunter2"),
        ('password: str = "{}"', "hunter2"),
        ("login --password {} --verbose", "x"),
        ("login --token={}", NOISE),
        pytest.param("SESSION_TOKEN={} run", NOISE * 200, id="long"),
        ("<password>{}</password>", "tiger"),
        ("接続にはpassword={}を使う", "hunter2"),
        ("パスワードは{}です", "hunter2"),
        ("パスワード：「{}」", "tiger"),
        ("APIキー: {}", NOISE),
        ("İİ password={}", "hunter2"),
        ("postgres://app:{}@db.example/app", "p@ss:w0rd"),
        ("redis://:{}@cache:6379", "tiger"),
        ("jdbc:mysql://db/app?user=a&password={}&ssl=true", "tiger"),
        ("curl -s -u admin:{} https://example.com", "tiger"),
        ("aws_secret_access_key = {}", f"{NOISE}/+ab"),
        ("AccountName=a;AccountKey={};EndpointSuffix=b", f"{NOISE}+/=="),
        ("https://a.example/b?sv=1&sig={}&se=2", f"{NOISE}%3D"),
        ("Authorization: Bearer {}", NOISE),
        ("authorization: Basic {}", "dXNlcjpw" + "YXNz"),
        ("key:\n{}\nand so on", f"{BEGIN}\n{NOISE}\n{NOISE}\nAb==\n{END}"),
        ('{{"pem": "{}\\n"}}', f"{BEGIN}\\n{NOISE}\\n{NOISE}\\n{END}"),
        ("cut short: {}", f"{BEGIN}\r\n{NOISE}\r\n{NOISE[:7]}"),
        ("{}", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{NOISE}\n{END}"),
    ],
)
def test_secrets_are_known_by_their_surroundings(around, secret):
    text, [label] = redact(around.format(secret))
    assert text == around.format(f"[REDACTED:{label}]")
    assert redact(text) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        "fixed in 15c98e6f0b1d4a7c9e2f3a5b6c7d8e9f0a1b2c3d",
        "id 123e4567-e89b-12d3-a456-426614174000",
        'password = os.environ["X"]',
        "token = get_token()",
        "password: str",
        "password: SecretStr",
        "connect(user=user, password=db_password)",
        "self.password = password",
        "password=settings.DB_PASSWORD2",
        'url + "?password=" + password + "&a=b"',
        'if password == "":',
        "max_tokens=100",
        "PASSWORD=${SECRET} TOKEN=$GITHUB_TOKEN",
        "token: ${{ secrets.TOKEN }}",
        "API_KEY=<your-key>",
        "password=********",
        "Unexpected token: foo",
        "Wrong password: try again",
        "PWD=/srv/app2",
        "java -cp `pwd`:`ls lib`",
        "Transport: tcp://10.0.0.1:61616@38805",
        "LoginTest.testWrongPassword:153->connect:132",
        "cat /etc/passwd: denied1",
        "password_file=/run/secrets/db1",
        "sort key=name1234 bypass=always1",
        "use the --password flag, or --password-stdin",
        "send a Bearer token with Basic authentication",
        "https://example.com:8080/a@b and ssh://git@example.com:22/x",
        "postgres://user:${PASSWORD}@db/app",
        "task-queue-with-a-very-long-name and sk-learn-compatible-estimators",
        f"the file starts with {BEGIN} and holds the key",
        "パスワードは環境変数に置く",
    ],
)
def test_ordinary_text_is_left_alone(text):
    result, labels = redact(text)
    assert result is text
    assert labels == []


def test_fields_are_judged_by_name_and_value():
    assert is_secret_field("password", "hunter2x9")
    assert is_secret_field("apiKey", NOISE)
    assert not is_secret_field("password", "${SECRET}")
    assert not is_secret_field("password", "")
    assert not is_secret_field("password_policy", "strict1")
    assert not is_secret_field("token", "identifier")
    assert not is_secret_field("key", "PROJ-1234")


def test_extra_patterns_redact_but_never_eat_a_marker():
    once, labels = redact("ann@example.com ABCDEFGH password=hunter2", [EMAIL, "[A-Z]{8}"])
    assert once == "[REDACTED:custom] [REDACTED:custom] password=[REDACTED:password]"
    assert labels == ["custom", "password"]
    assert redact(once, [EMAIL, "[A-Z]{8}"]) == (once, [])


@pytest.mark.parametrize(
    "pattern",
    [
        EMAIL,
        r"\b[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}\b",
        r"\S+@\S+\.\S+",
        r"[\w.]+@(?:[a-z0-9-]+\.)+[a-z]{2,}",
        r"(\+\d{1,3}[- ]?)?\(?\d{2,4}\)?[- ]?\d{2,4}[- ]?\d{4}",
        r"(?:\d{1,3}\.){3}\d{1,3}",
        r"(?i)(?:acme|corp)-\w+",
    ],
)
def test_ordinary_patterns_are_usable(pattern):
    assert pattern_problem(pattern) is None


@pytest.mark.parametrize(
    ("pattern", "reason"),
    [
        ("(", "not a valid"),
        ("a{99999999999999999999}", "not a valid"),
        ("a*", "empty"),
        (r"\b", "empty"),
        (r"(a)\1", "backreference"),
        *[
            (pattern, "backtrack")
            for pattern in ("(a+)+b", "(a|aa)+b", "(a|a)+b", r"(\w+\s?)+$", "(a?){30}a{30}", ".*.*.*.*x", "(?i)(a+A)+b")
        ],
        ("a?" * 30 + "a" * 30, "backtrack"),
    ],
)
def test_unusable_patterns_are_refused_with_a_reason(pattern, reason):
    assert reason in pattern_problem(pattern)


PIECES = ["password", "token", "api_key", "--", "=", ": ", " ", "\n", '"', "\\", "://", "@", "a", "hunter2", "ghp_",
          "eyJ", ".", "Bearer ", "は", "İ", "[REDACTED:", "]", NOISE, BEGIN, END]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_redacting_twice_changes_nothing(text):
    once, _ = redact(text)
    assert redact(once) == (once, [])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("ab()|*+?{2,}\\1.^$=!<:-", max_size=12))
def test_any_pattern_gets_a_verdict(pattern):
    if pattern_problem(pattern) is None:
        redact("ab" * 20, [pattern])


@pytest.mark.parametrize("unit", ["eyJ-", "\\neyJ", "sk-", "password=", "token:", "://a:@", "curl -u", BEGIN + " "])
def test_long_repetitive_text_is_handled(unit):
    redact(unit * 10_000 + NOISE)
