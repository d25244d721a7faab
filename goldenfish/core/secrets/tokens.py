"""Tokens that their shape gives away, wherever they stand. `token_shapes` lists the shapes."""

from collections.abc import Container, Iterator
from functools import cache

from goldenfish.core.secrets.judging import is_generated, is_placeholder, looks_random
from goldenfish.core.secrets.spans import Span, compiled, places, preceding

# The shapes in which services issue their tokens. To add a service, add a row here and a case to the tests.


def _alphanumeric(least: int) -> str:
    return f"[A-Za-z0-9]{{{least},}}"


def _url_safe(least: int) -> str:
    return rf"[\w-]{{{least},}}"


def _base64(least: int) -> str:
    return rf"[\w+/-]{{{least},}}=*"


def _hexadecimal(least: int) -> str:
    return f"[0-9a-fA-F]{{{least},}}(?![A-Za-z])"


# The label, the prefixes that a token starts with (between spaces), and a pattern for what follows the prefix.
# Of two rows that match at one place, the earlier gives the label.
PREFIXED = (
    # Code hosts, package registries and build services
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", _alphanumeric(20)),
    ("github-token", "github_pat_", r"\w{30,}"),
    ("gitlab-token", "glpat- glrt- gldt- glptt- glcbt- glffct- glft-", _url_safe(20) + r"(?:\.\w\w\.?\w{7,9})?"),
    ("gitlab-token", "glimt- glagent- gloas- glsoat- GR1348941", _url_safe(20)),
    ("atlassian-token", "ATATT3 ATCTT3 ATBB", r"[\w=-]{28,}"),
    ("npm-token", "npm_", _alphanumeric(30)),
    ("pypi-token", "pypi-Ag", _url_safe(30)),
    ("rubygems-key", "rubygems_", _hexadecimal(40)),
    ("clojars-token", "CLOJARS_", _alphanumeric(50)),
    ("docker-token", "dckr_pat_ dckr_oat_", _url_safe(20)),
    ("artifactory-token", "AKCp cmVmdGtu", _alphanumeric(50)),
    ("sonar-token", "squ_ sqp_ sqa_", _alphanumeric(40)),
    ("sourcegraph-token", "sgp_", r"\w{40,}"),
    ("harness-token", "pat. sat.", r"[\w-]{22}\.\w{24}\.\w{20,}"),
    ("octopus-key", "API-", r"[A-Z0-9]{26,}(?![a-z])"),
    # Clouds, hosting and databases
    ("aws-key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws-key", "ABSK bedrock-api-key-", _base64(60)),
    ("google-key", "AIza", _url_safe(30)),
    ("google-token", "ya29. GOCSPX-", r"(?:[a-z]\.)?" + _url_safe(20)),
    ("alibaba-key", "LTAI", _alphanumeric(16)),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", _alphanumeric(40)),
    ("cloudflare-key", "v1.0-", r"[0-9a-f]{24}-[0-9a-f]{100,}"),
    ("heroku-key", "HRKU-", _url_safe(36)),
    ("fly-token", "fo1_ fm1a_ fm1r_ fm2_", _base64(40)),
    ("netlify-token", "nfp_", _alphanumeric(36)),
    ("scalingo-token", "tk-us-", _url_safe(48)),
    ("openshift-token", "sha256~", _url_safe(43)),
    ("pulumi-token", "pul-", _hexadecimal(40)),
    ("infracost-key", "ico-", _alphanumeric(32)),
    ("tailscale-key", "tskey-", r"[a-z]+-\w{8,}-\w{20,}"),
    ("defined-key", "dnkey-", _url_safe(70)),
    ("databricks-token", "dapi", _hexadecimal(32) + r"(?:-\d)?"),
    ("planetscale-token", "pscale_tkn_ pscale_oauth_ pscale_pw_", _url_safe(32)),
    ("goldenfish-key", "fishkey_", _hexadecimal(64)),
    ("supabase-key", "sbp_ sb_secret_", _url_safe(30)),
    ("prefect-key", "pnu_ pnb_", _alphanumeric(36)),
    ("settlemint-token", "sm_aat_ sm_pat_ sm_sat_", _alphanumeric(16)),
    # Stores of secrets
    ("vault-token", "hvs. hvb. hvr.", _url_safe(20)),
    ("doppler-token", "dp.pt. dp.st. dp.ct. dp.sa.", r"(?:[\w-]{1,35}\.)?" + _alphanumeric(40)),
    ("1password-token", "ops_eyJ", _base64(40)),
    ("1password-key", "A3-", r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    ("age-key", "AGE-SECRET-KEY-1", _alphanumeric(50)),
    # Models
    ("anthropic-key", "sk-ant-", _url_safe(20)),
    ("openai-key", "sk-", r"(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    ("huggingface-token", "hf_ api_org_", _alphanumeric(30)),
    ("perplexity-key", "pplx-", _alphanumeric(40)),
    ("groq-key", "gsk_", _alphanumeric(40)),
    ("xai-key", "xai-", _alphanumeric(40)),
    ("replicate-token", "r8_", _alphanumeric(35)),
    # Chat and mail
    ("slack-token", "xox", r"[a-z]-[A-Za-z0-9-]{15,}"),
    ("slack-token", "xapp-", r"\d-[A-Za-z0-9-]{15,}"),
    ("slack-webhook", "hooks.slack.com/", r"[a-z]+/T[A-Za-z0-9/]{20,}"),
    ("discord-webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", r"\d+/" + _url_safe(30)),
    ("teams-webhook", "webhook.office.com/webhookb2/", r"[\w@/-]{60,}"),
    # A bot's token starts with its number in base64.
    ("discord-token", "MT Mj Mz ND NT Nj Nz OD OT", r"[A-Za-z0-9]{22,26}\.[\w-]{6}\." + _url_safe(27)),
    ("facebook-token", "EAA", r"(?!AAA)" + _alphanumeric(90)),
    ("twilio-key", "SK", _hexadecimal(32)),
    ("sendgrid-key", "SG.", r"[\w-]{20,24}\.[\w-]{30,}"),
    ("mailgun-key", "key-", r"[0-9a-f]{32}(?![\w.-]*\w)"),
    ("brevo-key", "xkeysib- xsmtpsib-", _url_safe(60)),
    # Payment and shipping
    ("stripe-key", "sk_live_ rk_live_ sk_test_ rk_test_ sk_prod_ rk_prod_ whsec_", _alphanumeric(16)),
    ("square-token", "sq0atp- sq0csp-", _url_safe(22)),
    ("square-token", "EAAA", r"(?!AA)[\w-]{60}(?![\w+/=-])"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", _alphanumeric(32)),
    ("flutterwave-key", "FLWSECK", r"(?:_TEST)?-[\w-]{12,}"),
    ("plaid-token", "access-sandbox- access-development- access-production-", r"[0-9a-f-]{36}"),
    ("easypost-key", "EZAK EZTK", _alphanumeric(50)),
    ("shippo-token", "shippo_live_ shippo_test_", _alphanumeric(40)),
    ("duffel-token", "duffel_live_ duffel_test_", _url_safe(40)),
    # Monitoring and other tools
    ("grafana-token", "glc_ glsa_ eyJrIjoi", _base64(32)),
    ("sentry-token", "sntrys_ sntryu_", r"[\w+/=]{60,}"),
    ("new-relic-key", "NRAK- NRII- NRJS-", _url_safe(19)),
    ("dynatrace-token", "dt0c01.", r"\w{24}\.\w{60,}"),
    ("linear-key", "lin_api_ lin_oauth_", _alphanumeric(32)),
    ("notion-token", "ntn_", _alphanumeric(40)),
    ("airtable-token", "pat", r"[A-Za-z0-9]{14}\.[0-9a-f]{64}"),
    ("postman-key", "PMAK-", _url_safe(50)),
    ("readme-key", "rdme_", _alphanumeric(60)),
    ("typeform-token", "tfp_", _url_safe(50)),
    ("frameio-token", "fio-u-", _url_safe(60)),
    ("dropbox-token", "sl.", r"(?:u\.)?" + _url_safe(130)),
    ("adobe-secret", "p8e-", _url_safe(32)),
    ("intra42-secret", "s-s4t2ud- s-s4t2af-", _alphanumeric(60)),
    ("yandex-key", "AQVN", _url_safe(35)),
    # A JSON Web Token, as it is and encoded once more.
    ("jwt", "eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*(?:\.[\w-]{8,}\.[\w-]{8,})?"),
    ("jwt", "ZXlKaGJHY2lP ZXlKMGVYQWlP ZXlKcmFXUWlP", _base64(40)),
)

# Tokens whose fixed part is not at their start: the label, that part, and a pattern for the whole token.
UNPREFIXED = (
    ("azure-secret", "Q~", r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{31,34}(?![\w~-])"),
    ("terraform-token", ".atlasv1.", r"\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{50,}"),
    ("telegram-token", ":AA", r"(?<!\d)\d{8,12}:AA[\w-]{30,}"),
    ("mailchimp-key", "-us", r"\b[0-9a-f]{32}-us\d{1,2}(?![\w-])"),
    ("maxmind-key", "_mmk", r"\b[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk"),
)


# Tokens that their shape gives away, wherever they stand. `token_shapes` lists the shapes.


_PUNCTUATION_TO_SPACE = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
# A separator that is spelled with letters or digits: `\n`, `\u003d`, `\x20`, `\040`, `%3D` or `%253D`.
_SPELLED_SEPARATOR = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-7]{3}|[nrt0])|%(?:25)?[0-9a-fA-F]{2}"
_LONGEST_SEPARATOR = 6


def known_tokens(text: str, runs: list[tuple[int, int]], breaks: Container[int]) -> list[Span]:
    """`runs` are the text's long runs of token characters. `breaks` are where a word starts though nothing shows it."""
    words = _around(runs, text)
    spans: list[Span] = []
    prefixes = _all_prefixes() if breaks else _likely_prefixes(words)
    for row, prefix in prefixes:
        if prefix in words:
            label, _, rest = PREFIXED[row]
            spans += _with_prefix(text, prefix, rest, label, breaks)
    for label, fixed_part, pattern in UNPREFIXED:
        if fixed_part in words:
            spans += [(*found.span(), label) for found in compiled(pattern).finditer(text)]
    return spans


def _around(runs: list[tuple[int, int]], text: str) -> str:
    """The only parts of a text in which a token's prefix can be: each long run, from the space before it."""
    words = []
    done = 0
    for start, end in runs:
        words.append(text[max(text.rfind(" ", done, start), done) : end])
        done = end
    return "".join(words)


def _likely_prefixes(words: str) -> list[tuple[int, str]]:
    """The prefixes whose first two characters start a word. Searching for every prefix would take much longer."""
    if "\\" in words or "%" in words:
        words += compiled(_SPELLED_SEPARATOR).sub(" ", " " + words)
    pieces = words.encode("ascii", "replace").translate(_PUNCTUATION_TO_SPACE).split()
    by_head = _prefixes_by_head()
    heads = by_head.keys() & {piece[:2] for piece in pieces}
    return sorted(prefix for head in heads for prefix in by_head[head])


@cache
def _all_prefixes() -> list[tuple[int, str]]:
    """Each prefix, after the number of its row."""
    return [(row, prefix) for row, (_, prefixes, _) in enumerate(PREFIXED) for prefix in prefixes.split()]


@cache
def _prefixes_by_head() -> dict[bytes, list[tuple[int, str]]]:
    by_head: dict[bytes, list[tuple[int, str]]] = {}
    for row, prefix in _all_prefixes():
        head = prefix[:2].encode().translate(_PUNCTUATION_TO_SPACE).strip()
        by_head.setdefault(head, []).append((row, prefix))
    return by_head


def _with_prefix(text: str, prefix: str, rest: str, label: str, breaks: Container[int]) -> Iterator[Span]:
    done = 0
    for at in places(text, prefix):
        if at < done or not (at in breaks or _starts_word(text, at)):
            continue
        if found := compiled(rest).match(text, at + len(prefix)):
            done = found.end()
            is_filler = len(set(found[0].lower()) - {"-", "_"}) <= 1  # as in "ghp_xxxx..."
            if not is_filler:
                yield at, done, label
        elif label == "jwt" and (run := compiled(r"[\w-]+").match(text, at)):
            done = run.end()  # a later start would fail as well, and "eyJ-eyJ-..." would take quadratic time


def _starts_word(text: str, at: int) -> bool:
    before = preceding(text, at, _LONGEST_SEPARATOR)
    last = before[-1:]
    if not (last.isascii() and last.isalnum()):
        return True
    if "\\" not in before and "%" not in before:
        return False
    return compiled(rf"(?:{_SPELLED_SEPARATOR})\Z").search(before) is not None


# Secrets that take several lines: private keys, and the data of a Kubernetes Secret.


# What may part the lines of a key that was pasted from JSON, source code, a comment or a quotation.
_GAP = r"(?:[\s\"'+,>#]|\\{1,2}[nr])*+"
_HEADER_LINE = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}"
_FULL_LINE = r"(?:[A-Za-z0-9+/=]|\\/){16,}+"
_SHORT_LINE = r"[A-Za-z0-9+/=.]{1,15}+(?=[\"']?(?:[\r\n]|\\{1,2}[nr]|\Z| ?----[- ]END))"
_BODY = f"(?:{_GAP}(?:{_HEADER_LINE}|{_FULL_LINE}|{_SHORT_LINE}))++"
# The last line is optional, because a log may be cut short.
_ARMOURED_KEY = (
    rf"----[- ]BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?[- ]----{_BODY}"
    rf"(?:{_GAP}----[- ]END [A-Z0-9 ]{{0,50}}[- ]----)?"
)
_PUTTY_KEY = rf"Private-Lines: \d+{_GAP}({_BODY})"

_DATA_BLOCK = r"(?m)^( {0,40})(?:data|stringData):[ \t\r]*+((?:\n\1 .*+)++)"
_DATA_VALUE = r"(?m)^ ++[\w.-]++: ++[\"']?([^\s\"'|>#](?:[^\r\n\"']*[^\s\"'])?)"


def private_keys(text: str) -> Iterator[Span]:
    for found in compiled(_ARMOURED_KEY).finditer(text):
        yield *found.span(), "private-key"
    if "Private-Lines" in text:
        for found in compiled(_PUTTY_KEY).finditer(text):
            yield *found.span(1), "private-key"


def kubernetes_secrets(text: str) -> Iterator[Span]:
    """Every value in the data of a Secret, whatever its name. Other documents of the same YAML are left alone."""
    start = 0
    for document in text.split("\n---"):
        if compiled(r"kind: Secret\b").search(document):
            for block in compiled(_DATA_BLOCK).finditer(document):
                for found in compiled(_DATA_VALUE).finditer(document, *block.span(2)):
                    if not is_placeholder(found[1]):
                        yield start + found.start(1), start + found.end(1), "secret"
        start += len(document) + len("\n---")


# Credentials in the HTTP headers `Authorization` and `Cookie`. Headers such as `X-Api-Key` are assignments.


_CREDENTIAL = r"(?P<credential>[A-Za-z0-9._~+/-]{8,}+=*+)(?![(\[])"
_SCHEMES = "bearer|basic|token|api-?key|api-token|key|bot|oauth|ssws|negotiate|ntlm"
_AFTER_AUTHORIZATION = rf"[\\\"'`\]:=>,( \t]{{1,12}}+f?[\"']?(?P<scheme>(?i:{_SCHEMES})[ \t]{{1,8}})?{_CREDENTIAL}"
_AFTER_BEARER = r"[ \t]{0,8}" + _CREDENTIAL
_AFTER_COOKIE = r"\\?[\"']?[: ][ \\\"']{0,4}((?:[\w.-]{1,100}=[^\s;\"'\\]{0,4000}+;? ?){1,50})"
# Outside a header, "bearer" may be a word of a sentence.
_SHORTEST_LOOSE_BEARER = 12


def header_credentials(text: str, lowered: str) -> Iterator[Span]:
    for at in places(lowered, "authorization"):
        found = compiled(_AFTER_AUTHORIZATION).match(text, at + len("authorization"))
        if found and _is_credential(found["credential"], has_scheme=bool(found["scheme"])):
            yield *found.span("credential"), "authorization"
    for at in places(lowered, "bearer "):
        found = compiled(_AFTER_BEARER).match(text, at + len("bearer "))
        if found and looks_random(found["credential"], _SHORTEST_LOOSE_BEARER) and not is_placeholder(found[1]):
            yield *found.span("credential"), "authorization"
    yield from _cookies(text, lowered)


def _is_credential(value: str, *, has_scheme: bool) -> bool:
    if is_placeholder(value):
        return False
    if not has_scheme:
        return is_generated(value)
    is_a_word = value.isalpha() and value[1:].islower()  # "Authorization: Basic authentication"
    return not is_a_word


def _cookies(text: str, lowered: str) -> Iterator[Span]:
    done = 0
    for at in places(lowered, "cookie"):
        if at >= done and (header := compiled(_AFTER_COOKIE).match(text, at + len("cookie"))):
            done = header.end()
            for cookie in compiled(r"=([^\s;]+)").finditer(text, *header.span(1)):
                if is_generated(cookie[1]):
                    yield *cookie.span(1), "cookie"


# Credentials before the `@` of an address. Those in a query string are assignments.


_USER_AND_PASSWORD = r"://([^\s/:@\"'<>\[]{0,200}+)(?::([^\s/\"'<>]{0,500}))?@[\w\[]"
# Database addresses that have no `://`, or whose password has a slash in it, each after its cue.
_OTHER_ADDRESSES = (
    ("://", r"://\w{1,100}:(?![\d$%{]|port\b)([^\s/@\"'<>]{1,100}/[^\s@\"'<>]{0,100})@[\w.-]+[:/]"),
    ("@tcp(", r":([^\s:\"']{1,200})@tcp\("),
    ("jdbc:oracle:", r"jdbc:oracle:\w{1,10}:\w{1,100}/([^\s@]{1,200})@"),
)


def url_credentials(text: str) -> Iterator[Span]:
    if "://" in text:
        for found in compiled(_USER_AND_PASSWORD).finditer(text):
            user, password = found.groups()
            if is_generated(user):  # git hosts take a token in place of the user's name
                yield *found.span(1), "token"
            if password and not is_placeholder(password) and not _is_host_and_port(user, password):
                yield *found.span(2), "password"
    for cue, pattern in _OTHER_ADDRESSES:
        if cue in text:
            for found in compiled(pattern).finditer(text):
                if not is_placeholder(found[1]):
                    yield *found.span(1), "password"


def _is_host_and_port(user: str, password: str) -> bool:
    """Some logs name a connection as in `tcp://10.0.0.1:61616@38805`."""
    return "." in user and password.isdigit() and len(password) <= len("65535")
