"""Secrets that their shape gives away: services' tokens, private keys, and credentials in headers and addresses."""

from collections.abc import Container, Iterator

from goldenfish.core.secrets import Span
from goldenfish.core.secrets.judging import compiled, is_generated, is_placeholder, looks_random, places, preceding

# The label, the prefixes that a token starts with (between spaces), and a pattern for what follows the prefix.
# Of two rows that match at one place, the earlier gives the label. A new row needs a case in the tests.
PREFIXED = (
    # Code hosts, package registries and build services
    ("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    ("github-token", "github_pat_", r"\w{30,}"),
    ("gitlab-token", "glpat- glrt- gldt- glptt- glcbt- glffct- glft-", r"[\w-]{20,}(?:\.\w\w\.?\w{7,9})?"),
    ("gitlab-token", "glimt- glagent- gloas- glsoat- GR1348941", r"[\w-]{20,}"),
    ("atlassian-token", "ATATT3 ATCTT3 ATBB", r"[\w=-]{28,}"),
    ("npm-token", "npm_", r"[A-Za-z0-9]{30,}"),
    ("pypi-token", "pypi-Ag", r"[\w-]{30,}"),
    ("rubygems-key", "rubygems_", r"[0-9a-fA-F]{40,}(?![A-Za-z])"),
    ("clojars-token", "CLOJARS_", r"[A-Za-z0-9]{50,}"),
    ("docker-token", "dckr_pat_ dckr_oat_", r"[\w-]{20,}"),
    ("artifactory-token", "AKCp cmVmdGtu", r"[A-Za-z0-9]{50,}"),
    ("sonar-token", "squ_ sqp_ sqa_", r"[A-Za-z0-9]{40,}"),
    ("sourcegraph-token", "sgp_", r"\w{40,}"),
    ("harness-token", "pat. sat.", r"[\w-]{22}\.\w{24}\.\w{20,}"),
    ("octopus-key", "API-", r"[A-Z0-9]{26,}(?![a-z])"),
    # Clouds, hosting and databases
    ("aws-key", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("aws-key", "ABSK bedrock-api-key-", r"[\w+/-]{60,}=*"),
    ("google-key", "AIza", r"[\w-]{30,}"),
    ("google-token", "ya29. GOCSPX-", r"(?:[a-z]\.)?[\w-]{20,}"),
    ("alibaba-key", "LTAI", r"[A-Za-z0-9]{16,}"),
    ("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", r"[A-Za-z0-9]{40,}"),
    ("cloudflare-key", "v1.0-", r"[0-9a-f]{24}-[0-9a-f]{100,}"),
    ("heroku-key", "HRKU-", r"[\w-]{36,}"),
    ("fly-token", "fo1_ fm1a_ fm1r_ fm2_", r"[\w+/-]{40,}=*"),
    ("netlify-token", "nfp_", r"[A-Za-z0-9]{36,}"),
    ("scalingo-token", "tk-us-", r"[\w-]{48,}"),
    ("openshift-token", "sha256~", r"[\w-]{43,}"),
    ("pulumi-token", "pul-", r"[0-9a-fA-F]{40,}(?![A-Za-z])"),
    ("infracost-key", "ico-", r"[A-Za-z0-9]{32,}"),
    ("tailscale-key", "tskey-", r"[a-z]+-\w{8,}-\w{20,}"),
    ("defined-key", "dnkey-", r"[\w-]{70,}"),
    ("databricks-token", "dapi", r"[0-9a-fA-F]{32,}(?![A-Za-z])(?:-\d)?"),
    ("planetscale-token", "pscale_tkn_ pscale_oauth_ pscale_pw_", r"[\w-]{32,}"),
    ("goldenfish-key", "fishkey_", r"[0-9a-fA-F]{64,}(?![A-Za-z])"),
    ("supabase-key", "sbp_ sb_secret_", r"[\w-]{30,}"),
    ("prefect-key", "pnu_ pnb_", r"[A-Za-z0-9]{36,}"),
    ("settlemint-token", "sm_aat_ sm_pat_ sm_sat_", r"[A-Za-z0-9]{16,}"),
    # Stores of secrets
    ("vault-token", "hvs. hvb. hvr.", r"[\w-]{20,}"),
    ("doppler-token", "dp.pt. dp.st. dp.ct. dp.sa.", r"(?:[\w-]{1,35}\.)?[A-Za-z0-9]{40,}"),
    ("1password-token", "ops_eyJ", r"[\w+/-]{40,}=*"),
    ("1password-key", "A3-", r"[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    ("age-key", "AGE-SECRET-KEY-1", r"[A-Za-z0-9]{50,}"),
    # Models
    ("anthropic-key", "sk-ant-", r"[\w-]{20,}"),
    ("openai-key", "sk-", r"(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    ("huggingface-token", "hf_ api_org_", r"[A-Za-z0-9]{30,}"),
    ("perplexity-key", "pplx-", r"[A-Za-z0-9]{40,}"),
    ("groq-key", "gsk_", r"[A-Za-z0-9]{40,}"),
    ("xai-key", "xai-", r"[A-Za-z0-9]{40,}"),
    ("replicate-token", "r8_", r"[A-Za-z0-9]{35,}"),
    # Chat and mail
    ("slack-token", "xox", r"[a-z]-[A-Za-z0-9-]{15,}"),
    ("slack-token", "xapp-", r"\d-[A-Za-z0-9-]{15,}"),
    ("slack-webhook", "hooks.slack.com/", r"[a-z]+/T[A-Za-z0-9/]{20,}"),
    ("discord-webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", r"\d+/[\w-]{30,}"),
    ("teams-webhook", "webhook.office.com/webhookb2/", r"[\w@/-]{60,}"),
    # A bot's token starts with its number in base64.
    ("discord-token", "MT Mj Mz ND NT Nj Nz OD OT", r"[A-Za-z0-9]{22,26}\.[\w-]{6}\.[\w-]{27,}"),
    ("facebook-token", "EAA", r"(?!AAA)[A-Za-z0-9]{90,}"),
    ("twilio-key", "SK", r"[0-9a-fA-F]{32,}(?![A-Za-z])"),
    ("sendgrid-key", "SG.", r"[\w-]{20,24}\.[\w-]{30,}"),
    ("mailgun-key", "key-", r"[0-9a-f]{32}(?![\w.-]*\w)"),
    ("brevo-key", "xkeysib- xsmtpsib-", r"[\w-]{60,}"),
    # Payment and shipping
    ("stripe-key", "sk_live_ rk_live_ sk_test_ rk_test_ sk_prod_ rk_prod_ whsec_", r"[A-Za-z0-9]{16,}"),
    ("square-token", "sq0atp- sq0csp-", r"[\w-]{22,}"),
    ("square-token", "EAAA", r"(?!AA)[\w-]{60}(?![\w+/=-])"),
    ("shopify-token", "shpat_ shpca_ shppa_ shpss_", r"[A-Za-z0-9]{32,}"),
    ("flutterwave-key", "FLWSECK", r"(?:_TEST)?-[\w-]{12,}"),
    ("plaid-token", "access-sandbox- access-development- access-production-", r"[0-9a-f-]{36}"),
    ("easypost-key", "EZAK EZTK", r"[A-Za-z0-9]{50,}"),
    ("shippo-token", "shippo_live_ shippo_test_", r"[A-Za-z0-9]{40,}"),
    ("duffel-token", "duffel_live_ duffel_test_", r"[\w-]{40,}"),
    # Monitoring and other tools
    ("grafana-token", "glc_ glsa_ eyJrIjoi", r"[\w+/-]{32,}=*"),
    ("sentry-token", "sntrys_ sntryu_", r"[\w+/=]{60,}"),
    ("new-relic-key", "NRAK- NRII- NRJS-", r"[\w-]{19,}"),
    ("dynatrace-token", "dt0c01.", r"\w{24}\.\w{60,}"),
    ("linear-key", "lin_api_ lin_oauth_", r"[A-Za-z0-9]{32,}"),
    ("notion-token", "ntn_", r"[A-Za-z0-9]{40,}"),
    ("airtable-token", "pat", r"[A-Za-z0-9]{14}\.[0-9a-f]{64}"),
    ("postman-key", "PMAK-", r"[\w-]{50,}"),
    ("readme-key", "rdme_", r"[A-Za-z0-9]{60,}"),
    ("typeform-token", "tfp_", r"[\w-]{50,}"),
    ("frameio-token", "fio-u-", r"[\w-]{60,}"),
    ("dropbox-token", "sl.", r"(?:u\.)?[\w-]{130,}"),
    ("adobe-secret", "p8e-", r"[\w-]{32,}"),
    ("intra42-secret", "s-s4t2ud- s-s4t2af-", r"[A-Za-z0-9]{60,}"),
    ("yandex-key", "AQVN", r"[\w-]{35,}"),
    # A JSON Web Token, as it is and encoded once more.
    ("jwt", "eyJ", r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*(?:\.[\w-]{8,}\.[\w-]{8,})?"),
    ("jwt", "ZXlKaGJHY2lP ZXlKMGVYQWlP ZXlKcmFXUWlP", r"[\w+/-]{40,}=*"),
)

# Tokens whose fixed part is not at their start: the label, that part, and a pattern for the whole token.
UNPREFIXED = (
    ("azure-secret", "Q~", r"(?<![\w~.-])[\w~.-]{3}\dQ~[\w~.-]{31,34}(?![\w~-])"),
    ("terraform-token", ".atlasv1.", r"\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{50,}"),
    ("telegram-token", ":AA", r"(?<!\d)\d{8,12}:AA[\w-]{30,}"),
    ("mailchimp-key", "-us", r"\b[0-9a-f]{32}-us\d{1,2}(?![\w-])"),
    ("maxmind-key", "_mmk", r"\b[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk"),
)

_PREFIXES = [(prefix, label, rest) for label, prefixes, rest in PREFIXED for prefix in prefixes.split()]
# Every token but a webhook's address holds 20 token characters in a row, which few other words do. The table turns
# each such character into an x, which finds a run many times faster than a pattern does.
_SHORTEST_TOKEN = 20
_LONG_RUN = b"x" * _SHORTEST_TOKEN
_AS_X = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-", b"x" * 64)
# A separator that is spelled with letters or digits: `\n`, `\u003d`, `\x20`, `\040`, `%3D` or `%253D`.
_SPELLED_SEPARATOR = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[0-7]{3}|[nrt0])|%(?:25)?[0-9a-fA-F]{2}"
_LONGEST_SEPARATOR = 6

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

_CREDENTIAL = r"(?P<credential>[A-Za-z0-9._~+/-]{8,}+=*+)(?![(\[])"
_SCHEMES = "bearer|basic|token|api-?key|api-token|key|bot|oauth|ssws|negotiate|ntlm"
_AFTER_AUTHORIZATION = rf"[\\\"'`\]:=>,( \t]{{1,12}}+f?[\"']?(?P<scheme>(?i:{_SCHEMES})[ \t]{{1,8}})?{_CREDENTIAL}"
_AFTER_BEARER = r"[ \t]{0,8}" + _CREDENTIAL
_AFTER_COOKIE = r"\\?[\"']?[: ][ \\\"']{0,4}((?:[\w.-]{1,100}=[^\s;\"'\\]{0,4000}+;? ?){1,50})"
# Outside a header, "bearer" may be a word of a sentence.
_SHORTEST_LOOSE_BEARER = 12

_USER_AND_PASSWORD = r"://([^\s/:@\"'<>\[]{0,200}+)(?::([^\s/\"'<>]{0,500}))?@[\w\[]"
# Database addresses that have no `://`, or whose password has a slash in it.
_OTHER_ADDRESSES = (
    r"://\w{1,100}:(?![\d$%{]|port\b)([^\s/@\"'<>]{1,100}/[^\s@\"'<>]{0,100})@[\w.-]+[:/]",
    r":([^\s:\"']{1,200})@tcp\(",
    r"jdbc:oracle:\w{1,10}:\w{1,100}/([^\s@]{1,200})@",
)


def known_tokens(text: str, breaks: Container[int] = ()) -> list[Span]:
    """`breaks` are the indexes at which a word starts though nothing shows it."""
    if _LONG_RUN not in text.encode(errors="replace").translate(_AS_X) and "hooks.slack" not in text:
        return []
    words = " ".join({word for word in text.split() if len(word) >= _SHORTEST_TOKEN})
    spans: list[Span] = []
    for prefix, label, rest in _PREFIXES:
        if prefix in words:
            spans += _with_prefix(text, prefix, rest, label, breaks)
    for label, fixed_part, pattern in UNPREFIXED:
        if fixed_part in words:
            spans += [(*found.span(), label) for found in compiled(pattern).finditer(text)]
    return spans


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
    return compiled(rf"(?:\A|[^A-Za-z0-9]|{_SPELLED_SEPARATOR})\Z").search(before) is not None


def private_keys(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        for found in compiled(_ARMOURED_KEY).finditer(text):
            yield *found.span(), "private-key"
    if "Private-Lines" in text:
        for found in compiled(_PUTTY_KEY).finditer(text):
            yield *found.span(1), "private-key"


def kubernetes_secrets(text: str) -> Iterator[Span]:
    """Every value in the data of a Secret, whatever its name. Other documents of the same YAML are left alone."""
    start = 0
    for document in text.split("\n---"):
        if "kind: Secret" in document and compiled(r"kind: Secret\b").search(document):
            for block in compiled(_DATA_BLOCK).finditer(document):
                for found in compiled(_DATA_VALUE).finditer(document, *block.span(2)):
                    if not is_placeholder(found[1]):
                        yield start + found.start(1), start + found.end(1), "secret"
        start += len(document) + len("\n---")


def header_credentials(text: str, lowered: str) -> Iterator[Span]:
    """Those of `Authorization` and `Cookie`. A header such as `X-Api-Key` is an assignment."""
    for at in places(lowered, "authorization"):
        found = compiled(_AFTER_AUTHORIZATION).match(text, at + len("authorization"))
        if found and _is_credential(found["credential"], has_scheme=bool(found["scheme"])):
            yield *found.span("credential"), "authorization"
    for at in places(lowered, "bearer "):
        found = compiled(_AFTER_BEARER).match(text, at + len("bearer "))
        if found and looks_random(found["credential"], _SHORTEST_LOOSE_BEARER) and not is_placeholder(found[1]):
            yield *found.span("credential"), "authorization"
    done = 0
    for at in places(lowered, "cookie"):
        if at >= done and (header := compiled(_AFTER_COOKIE).match(text, at + len("cookie"))):
            done = header.end()
            for cookie in compiled(r"=([^\s;]+)").finditer(text, *header.span(1)):
                if is_generated(cookie[1]):
                    yield *cookie.span(1), "cookie"


def _is_credential(value: str, *, has_scheme: bool) -> bool:
    if is_placeholder(value):
        return False
    is_a_word = value.isalpha() and value[1:].islower()  # "Authorization: Basic authentication"
    return not is_a_word if has_scheme else is_generated(value)


def url_credentials(text: str) -> Iterator[Span]:
    """Those before the `@` of an address. One in a query string is an assignment."""
    if "@" not in text:
        return
    for found in compiled(_USER_AND_PASSWORD).finditer(text):
        user, password = found.groups()
        if is_generated(user):  # git hosts take a token in place of the user's name
            yield *found.span(1), "token"
        # Some logs name a connection as in `tcp://10.0.0.1:61616@38805`.
        is_a_port = password and "." in user and password.isdigit() and len(password) <= len("65535")
        if password and not is_placeholder(password) and not is_a_port:
            yield *found.span(2), "password"
    for pattern in _OTHER_ADDRESSES:
        for found in compiled(pattern).finditer(text):
            if not is_placeholder(found[1]):
                yield *found.span(1), "password"
