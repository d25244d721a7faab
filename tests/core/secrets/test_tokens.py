import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goldenfish.core.secrets.tokens import PREFIXED, UNPREFIXED
from tests.core.secrets.made_up import NOISE, digits_of_hex, noise, redact

# A label, and a token in which <n> is that many letters and digits, <nH> hexadecimal digits and <nU> capitals.
SAMPLES = """
github-token ghp_<36>  github-token github_pat_<22>_<59>  gitlab-token glpat-<20>  gitlab-token glcbt-64_<20>
gitlab-token gloas-<64>  atlassian-token ATATT3<180>=<8U>  npm-token npm_<36>  pypi-token pypi-Ag<70>
rubygems-key rubygems_<48H>  clojars-token CLOJARS_<60H>  docker-token dckr_pat_<27>  artifactory-token AKCp<69>
sonar-token squ_<40H>  sourcegraph-token sgp_<16H>_<40H>  harness-token pat.<22>.<24>.<20>  octopus-key API-<26U>
aws-key AKIA<16U>  aws-key ABSK<9>/<9>+<99>=  google-key AIza<35>  google-token ya29.<60>  alibaba-key LTAI<20>
digitalocean-token dop_v1_<64H>  cloudflare-key v1.0-<24H>-<146H>  heroku-key HRKU-AA<58>  fly-token fm2_<5>/<120>
netlify-token nfp_<36>  scalingo-token tk-us-<48>  openshift-token sha256~<43>  pulumi-token pul-<40H>
goldenfish-key fishkey_<64H>
infracost-key ico-<32>  tailscale-key tskey-auth-<12>-<32>  defined-key dnkey-<26>-<52>  databricks-token dapi<32H>-2
planetscale-token pscale_pw_<43>  supabase-key sbp_<40H>  prefect-key pnu_<36>  settlemint-token sm_pat_<16>
vault-token hvs.<90>  doppler-token dp.st.dev.<43>  1password-token ops_eyJ<250>  age-key AGE-SECRET-KEY-1<58U>
1password-key A3-<6U>-<6U>-<5U>-<5U>-<5U>-<5U>  anthropic-key sk-ant-api03-<95>  openai-key sk-<48>
openai-key sk-proj-<36>_<36>  huggingface-token hf_<34>  perplexity-key pplx-<48>  groq-key gsk_<52>  xai-key xai-<80>
replicate-token r8_<37>  slack-token xoxb-1234-5678-<24>  slack-token xapp-1-<11U>-123-<64H>
slack-webhook hooks.slack.com/services/T01/B02/<24>  slack-webhook hooks.slack.com/services/T0123/B0456/<12>
discord-webhook discord.com/api/webhooks/1234/<68>  teams-webhook webhook.office.com/webhookb2/<36>@<36>/In/<32H>
discord-token MT<22>.<6>.<27>  facebook-token EAAM<120>  twilio-key SK<32H>  sendgrid-key SG.<22>.<43>
mailgun-key key-<32H>  brevo-key xkeysib-<64H>-<16>  stripe-key sk_live_<24>  square-token sq0csp-<43>
square-token EAAA<60>  shopify-token shpat_<32H>  flutterwave-key FLWSECK_TEST-<32H>-X  easypost-key EZAK<54>
plaid-token access-sandbox-<8H>-<4H>-<4H>-<4H>-<12H>  shippo-token shippo_live_<40H>  duffel-token duffel_test_<43>
grafana-token glsa_<32>_<8H>  sentry-token sntryu_<64H>  new-relic-key NRAK-<27U>  dynatrace-token dt0c01.<24U>.<64U>
linear-key lin_api_<40>  notion-token ntn_<46>  airtable-token pat<14>.<64H>  postman-key PMAK-<24H>-<34H>
readme-key rdme_<70>  typeform-token tfp_<59>  frameio-token fio-u-<64>  dropbox-token sl.<135>  adobe-secret p8e-<32>
intra42-secret s-s4t2ud-<64H>  yandex-key AQVN<36>  jwt eyJ<33>.eyJ<40>.<43>  jwt ZXlKaGJHY2lP<80>
azure-secret <3>8Q~<34>  terraform-token <14>.atlasv1.<67>  telegram-token 1234567890:AA<33>  mailchimp-key <32H>-us12
maxmind-key <6>_<29>_mmk
""".split()  # noqa: SIM905


def filled(slot):
    length = int(slot[1])
    return {"": noise(length), "H": digits_of_hex(length), "U": noise(length).upper()}[slot[2]]


SHAPES = list(zip(SAMPLES[::2], SAMPLES[1::2], strict=True))
TOKENS = [(label, re.sub(r"<(\d+)([HU]?)>", filled, shape)) for label, shape in SHAPES]
ESCAPES = ["\x1b", "\\x1b", "\\u001b", "\\u001B", "\\\\u001b", "\\033", "\\e", "^[", "␛", "&#27;", "ESC", ""]


def test_every_shape_has_a_sample():
    assert {label for label, *_ in (*PREFIXED, *UNPREFIXED)} == {label for label, _ in TOKENS}


@pytest.mark.parametrize(("label", "token"), TOKENS, ids=[shape for _, shape in SHAPES])
def test_tokens_are_known_by_their_shape(label, token):
    for around in ("{}", "use {}, then", "キーは{}です", 'API_KEY="{}"', "\x1b[32m{}\x1b[0m"):
        assert redact(around.format(token)) == (around.format(f"[REDACTED:{label}]"), [label])


@pytest.mark.parametrize("before", ["line\\n", "line\\r", "a\\u003d", "a\\x20", "a%3D", "a%253D", "a_", "a-", "\x9b1m"])
@pytest.mark.parametrize(("label", "token"), [("github-token", "ghp_" + NOISE), ("jwt", f"eyJ{NOISE}.{NOISE}.{NOISE}")])
def test_a_token_is_found_after_a_separator_however_that_is_spelled(before, label, token):
    assert redact(before + token)[0] == f"{before}[REDACTED:{label}]"


@pytest.mark.parametrize("escape", ESCAPES)
@pytest.mark.parametrize(
    ("coloured", "expected"),
    [
        ("found<ghp_{0}> here", "found<[REDACTED:github-token]> here"),
        ("found <ghp_>{0} here", "found <[REDACTED:github-token] here"),
        ("<DB_PASSWORD>=<hunter2> set", "<DB_PASSWORD>=<[REDACTED:password]> set"),
        ('<"password">: <"tiger">', '<"password">: <"[REDACTED:password]">'),
        ("https://app:<tiger>@db", "https://app:<[REDACTED:password]>@db"),
    ],
)
def test_colour_codes_hide_no_secret(escape, coloured, expected):
    def painted(text):
        return text.replace("<", f"{escape}[01;31m").replace(">", f"{escape}[0m")

    assert redact(painted(coloured.format(NOISE)))[0] == painted(expected)


@settings(max_examples=200)
@given(
    st.sampled_from(TOKENS),
    st.lists(st.tuples(st.integers(0, 60), st.sampled_from(["\x1b[m\x1b[K", "\x1b(B", "\\u001b[38;5;9m"])), max_size=4),
)
def test_codes_anywhere_in_a_token_leave_none_of_it(sample, codes):
    label, token = sample
    for at, code in sorted(codes, reverse=True):
        if at < len(sample[1]):
            token = token[:at] + code + token[at:]
    cleaned, _ = redact(f"( {token} )")
    assert re.sub(r"\x1b\[[mK]|\x1b\(B|\\u001b\[38;5;9m", "", cleaned) == f"( [REDACTED:{label}] )"


@pytest.mark.parametrize(
    "text", ["ghp_" + "x" * 36, "task-" + NOISE, f"data:image/png;base64,{noise(50)}EAAA{noise(60)}", "API-REFERENCE"]
)
def test_lookalikes_are_left_alone(text):
    assert redact(text) == (text, [])
