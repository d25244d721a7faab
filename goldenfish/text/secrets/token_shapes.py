"""The shapes in which services issue their tokens. To add a service, add a row here and a case to the tests."""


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
