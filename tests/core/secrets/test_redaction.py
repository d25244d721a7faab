import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.core.secrets.redaction import Redactor
from tests.core.secrets.made_up import HEX, NOISE, redact

BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))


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
        ("DB_PASSWORD={}", "Summer.Rain2024"),
        ("ADMIN_PASSWORD={} ./start", "correct.horse.battery"),
        ("spring.datasource.password={}", "Winter.Snow77"),
        ("  password: {}\n", "Summer.Rain2024"),
        *[("DB_PASSWORD={} make", f"Xk9{mark}mP2vLq8a") for mark in "([{<>;,&|'\\)]}#$*?=:/"],
        ("SMTP_PASS={}", "Tree(house42"),
        ("SMTP_PASS={}", "aB3(x9)Qr"),
        *[
            ("DB_PASSWORD={} make", secret)
            for secret in ("(Xk9mP2vL", "/Xk9mP2vL", "Xk9,;mP2=v", "Xk9;(mP2)", "Hi(world")
        ],
        ("SECRET_KEY_FOR_JOBS={}", NOISE),
        ("GITHUB_PAT={}", NOISE),
        ("MODEL_KEY={}", "abcdefghijklmnopqrstuvwxyz" + "123456"),
        ("postgres://app:{}@db/app", "pa/ss9Xk"),
        ("mysql -u root -p {}", "Hunter22"),
        ("gh secret set DEPLOY --body {}", NOISE),
        ('dotnet user-secrets set "Db:Password" "{}"', "tiger"),
        ("CREATE LOGIN a WITH PASSWORD = N'{}';", "tiger"),
        ("DB_PASSWORD={}&&make", "hunter2"),
        ("DB_PASSWORD={}; make", "hunter2"),
        ("Server=db;Password={};Initial Catalog=app", "hunter2"),
        ("Uid=app;Pwd={};Database=app", "hunter2"),
        ("User(name=ann,password={},age=3)", "hunter2"),
        ("${{DB_PASSWORD:-{}}}", "hunter2"),
        ("password: |\n  {}\nport: 1", "hunter2"),
        ('{{"password": {}, "port": 1}}', "123456"),
        ('{{"passcode":{}}}', "4821"),
        ("VAULT_TOKEN={}", f"s.{NOISE[:24]}"),
        ("AZURE_OPENAI_KEY={}", HEX[:32]),
        ("MAPS_KEY={}", "0123456789abcdef" * 2),
        ("SERVICE_ROLE_KEY={}", NOISE),
        ("HEROKU_KEY={}", f"{HEX[:8]}-{HEX[8:12]}-{HEX[12:16]}-{HEX[16:20]}-{HEX[20:32]}"),
        ('openaiKey: "{}"', NOISE),
        ("https://a.example/maps?key={}&q=1", NOISE),
        ("https://a.example/b?a=1&X-Amz-Signature={}", HEX),
        ('{{"auth": "{}"}}', NOISE),
        ("git clone https://{}@example.com/a/b.git", NOISE),
        ("git clone https://{}:@example.com/a/b.git", HEX[:40]),
        ("app:{}@tcp(db:3306)/app", "tiger"),
        ("jdbc:oracle:thin:scott/{}@db:1521", "tiger"),
        ("mysql -u root -p{} -h db", "tiger"),
        ("docker exec db /usr/bin/mysqldump -uroot -p'{}' app", "two words"),
        ("docker login -u me -p {} registry.example.com", "tiger"),
        ("az login \\\n  -u me \\\n  -p {}", "tiger"),
        ("sshpass -p {} ssh -p 2222 host", "tiger"),
        ("redis-cli -h cache -a {} ping", "tiger"),
        ("sqlcmd -U sa -P {}", "tiger"),
        ("ldapsearch -D cn=admin -w {}", "tiger"),
        ("smbclient //a/b -U ann%{}", "tiger"),
        ("sometool -u ann -p {}", "hunter2"),
        ("curl -u {}: https://example.com", NOISE),
        ("echo {} | docker login -u me --password-stdin", "tiger"),
        ("htpasswd -cb users ann {}", "tiger"),
        ("keytool -storepass {} -list", "tiger"),
        ("openssl enc -k {}", "hunter2"),
        ("CREATE USER app WITH PASSWORD '{}';", "tiger"),
        ("alter role app with encrypted password '{}';", "tiger"),
        ("CREATE USER 'a'@'%' IDENTIFIED WITH mysql_native_password BY '{}';", "tiger"),
        ("grant all on *.* to 'a'@'%' identified by '{}';", "tiger"),
        ("CREATE USER app IDENTIFIED BY {};", "hunter2"),
        ("SET PASSWORD FOR 'a'@'%' = '{}';", "tiger"),
        ("ENV DB_PASSWORD {}", "tiger"),
        ("setx API_TOKEN {}", NOISE[:12]),
        ("set -gx DB_PASSWORD {}", "hunter2"),
        ("aws configure set aws_secret_access_key {}", f"{NOISE}/+ab"),
        ("npm config set //registry.example.com/:_authToken {}", NOISE),
        ("git config --global github.token {}", HEX[:40]),
        ("machine example.com login ann password {}", "hunter2"),
        ("port 6379\nrequirepass {}\n", "tiger"),
        ("use the token {} for staging", NOISE),
        ('{{"name":"DB_PASSWORD","value":"{}"}}', "tiger"),
        ('{{"value": "{}", "name": "DB_PASSWORD"}}', "tiger"),
        ('{{\\"Key\\": \\"api_key\\", \\"Value\\": \\"{}\\"}}', NOISE),
        ("env:\n  - name: DB_PASSWORD\n    value: {}\n", "tiger"),
        ('<property name="password" value="{}"/>', "tiger"),
        ('<add key="ClearTextPassword" type="string" value="{}" />', "tiger"),
        ('<entry key="password">{}</entry>', "tiger"),
        ("<name>ssl.password</name>\n  <value>{}</value>", "two words"),
        ("ParameterKey=DBPassword,ParameterValue={}", "tiger"),
        ("put-parameter --name /app/db_password --value {}", "tiger"),
        ("define('DB_PASSWORD', '{}');", "tiger"),
        ('source.setPassword("{}");', "tiger"),
        ("Authorization: {}", NOISE),
        ("Authorization: ApiKey {}", NOISE),
        ("Cookie: theme=dark; session={}; lang=ja", HEX[:32]),
        ("kind: Secret\ndata:\n  tls: {}\n---\nkind: ConfigMap\ndata:\n  mode: fast\n", "dGlnZXI="),
        ("Private-Lines: 2\n{}\nPrivate-MAC: 00", f"{NOISE}\n{NOISE}"),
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
        "The password is sha256 hashed, and the secret is base64 encoded.",
        "The password is bcrypt2y hashed. The secret is AES-256-GCM. The API key is base64url-encoded.",
        "The access token is RS256 signed, the secret is 32bytes and the password is `argon2id`.",
        "The password is 8-64 characters. Password: PBKDF2-HMAC-SHA256. The secret key is ed25519.",
        "パスワードはSHA-256でハッシュ化し、シークレットはbase64で保存する",
        "The helper prints username=kiosk and password=the TILL_TOKEN variable.",
        "The secret is k8s-managed, the password is 2FA-protected. The password is PBKDF2WithHmacSHA256.",
        "password = b64decode(blob)",
        'userpass = b":".join(parts)',
        "a username:password string for the proxy, or pass :data:`h11.CLIENT`",
        "DB_PASSWORD=getpass() DB_PASSWORD=/run/secrets/db1 MODULE_PATH=lib2",
        "http://localhost:3000/@scope/pkg and mysql -p app2024",
        "DB_PASSWORD=os.environ['DB_PASSWORD2']",
        "DB_PASSWORD=$(cat /run/secrets/db1)",
        "token = tokens.next().get(0xa0, 0x30)",
        "password = form.password2.data",
        "token: Token<T1>",
        f"CACHE_KEY=deps-{HEX} PUBLIC_KEY={NOISE} idempotency_key={NOISE}",
        f'{{"key": "{HEX}", "commit": "{HEX[:40]}"}}',
        "SORT_KEY=created_at TRANSLATION_KEY=home.page2.title_of_the_section",
        "--- PASS: TestParse2 (0.00s)",
        "mysql -u root -p app_db -P3306",
        "docker run -u 1000 -p 8080:80 mysql -p3306:3306",
        "mkdir -p build2 && ssh -p 2222 host; docker login -p $TOKEN",
        "run docker login with the -p flag",
        "https://continuous-integration2@example.com/a.git",
        "a unique index identified by 'SQL0701' on the table",
        "ENV PASSWORD_FILE /run/secrets/db1",
        "set the password before version 2",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db1",
        '<property name="password" value="${db.password}"/>',
        'columns("password", "username")',
        'getPassword("account1")',
        "Authorization: Basic authentication",
        "\x1b[31mFAILED\x1b[0m test_password_reset - \x1b[1mKeyError\x1b[0m",
    ],
)
def test_ordinary_text_is_left_alone(text):
    result, labels = redact(text)
    assert result is text
    assert labels == []


def test_a_redactor_notes_what_it_finds_in_each_text():
    redactor = Redactor([])
    for text in ("password=hunter2 pwd=hunter3", "walrus", "password=hunter4"):
        redactor("text", text)
    assert redactor.found == ["password", "password"]


def is_secret_field(name, value):
    return Redactor([])(name, value) != value


def test_fields_are_judged_by_name_and_value():
    assert is_secret_field("password", "hunter2x9")
    assert is_secret_field("apiKey", NOISE)
    assert not is_secret_field("password", "${SECRET}")
    assert not is_secret_field("password", "")
    assert not is_secret_field("password_policy", "strict1")
    assert not is_secret_field("token", "identifier")
    assert not is_secret_field("key", "PROJ-1234")


PIECES = ["password", "token", "api_key", "--", "=", ": ", " ", "\n", '"', "\\", "://", "@", "a", "hunter2", "ghp_",
          "eyJ", ".", "Bearer ", "は", "İ", "[REDACTED:", "]", "\x1b", "[0m", "mysql -p", ";",
          NOISE, BEGIN, END]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_redacting_twice_changes_nothing(text):
    once, _ = redact(text)
    assert redact(once) == (once, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("eyJ-", None),
        ("\\neyJ", None),
        ("curl -u", None),
        ("\x1b[0m", None),
        ("password' ", None),
        ("cookie: a=", "cookie: a=" * 9_999 + "cookie: a=[REDACTED:cookie]"),
        ("data:\nkind: Secret\n", None),
        ("sk-", "sk-" * 9_999 + "[REDACTED:openai-key]"),
        ("password=", "password=[REDACTED:password]"),
        ("token: ", "token: " * 10_000 + "[REDACTED:token]"),
        ("://a:@", None),
        ("mysql -pa1 ", "mysql -p[REDACTED:password] " * 10_000 + NOISE),
        (BEGIN + " ", (BEGIN + " ") * 9_999 + "[REDACTED:private-key]"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_long_repetitive_text_gives_the_right_result(unit, expected):
    text = unit * 10_000 + NOISE
    is_right = redact(text)[0] == (expected or text)  # pytest would take minutes to show the difference
    assert is_right
