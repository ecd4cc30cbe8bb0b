"""Finds and redacts private keys and well-known token formats."""

import re
from collections.abc import Iterator
from functools import cache

# A token never starts in the middle of a word. An escaped newline or tab, as in JSON, is a boundary.
_IN_A_WORD = re.compile(r"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})")
_PLACEHOLDER = re.compile(
    r"example|placeholder|redacted|your[-_]|[-_]here$|x{6}|\*{3}|\.{3}|0{12}|^[$%{<\[(]", re.IGNORECASE
)
# A word in one case, or words such as "my_secret", "DB_PASSWORD" and "admin123".
_SAMPLE_PASSWORD = re.compile(
    r"[A-Z]?[a-z]+|[A-Z]+|(?i:(?=.*(?:pass|secret|change|token|postgres|admin))[a-z_.-]+\d{0,4}!?)"
)
_LINE_BREAK = r"(?:\s|\\[nr]|[\"'>,+#])"
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}+"

# (kind, the literals of which a match holds one, pattern). Looking for a literal is many times faster
# than running a pattern, and each pattern starts with one. Repeats are possessive, and bounded where
# something must follow them, so the time is linear. The group `value`, if any, is the part to hide.
_FORMATS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    (
        "private key",
        ("PRIVATE KEY",),
        rf"----[- ]BEGIN [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?[- ]----"
        rf"(?:{_LINE_BREAK}{{0,80}}+{_KEY_HEADER}){{0,4}}+{_LINE_BREAK}{{0,80}}+[A-Za-z0-9+/]{{32}}"
        rf"(?:[A-Za-z0-9+/=\s\\\"'>,#]*+----[- ]END [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?[- ]----"
        rf"|[A-Za-z0-9+/=]*+(?:{_LINE_BREAK}++[A-Za-z0-9+/=]{{16,}}+)*+)",
    ),
    ("private key", ("Private-Lines",), r"Private-Lines: \d{1,3}(?:\s++[A-Za-z0-9+/=]{16,}+)++"),
    ("private key", ("AGE-",), r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("AWS access key", ("AKIA", "ASIA"), r"A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"),
    (
        "AWS secret key",
        ("_access_key", "_ACCESS_KEY", "AccessKey"),
        r"(?:secret_access_key|SECRET_ACCESS_KEY|[sS]ecretAccessKey)[\"'\s:=\\]{1,12}"
        r"(?P<value>[A-Za-z0-9+/]{40})(?![A-Za-z0-9+/])",
    ),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{30,}+"),
    ("GitHub token", ("github_pat_",), r"github_pat_[A-Za-z0-9_]{40,}+"),
    ("GitLab token", ("glpat-", "glrt-", "gldt-"), r"gl(?:pat|rt|dt)-[\w-]{20,}+(?:\.[\w-]++)*+"),
    ("Anthropic key", ("sk-ant-",), r"sk-ant-[a-z]{3,8}\d\d-[\w-]{32,}+"),
    ("OpenRouter key", ("sk-or-",), r"sk-or-v1-[0-9a-f]{48,}+"),
    ("OpenAI key", ("sk-",), r"sk-(?:(?:proj|svcacct|admin)-[\w-]{32,}+|[A-Za-z0-9]{32,}+)"),
    ("Stripe key", ("k_live_", "k_test_"), r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}+"),
    ("Stripe webhook secret", ("whsec_",), r"whsec_[A-Za-z0-9+/]{32,}+"),
    ("Slack token", ("xox", "xapp-"), r"x(?:ox[abeprs]|app)-\d[A-Za-z0-9-]{20,}+"),
    (
        "Slack webhook",
        ("hooks.slack",),
        r"hooks\.slack\.com/services/(?P<value>T\w{6,14}/B\w{6,14}/\w{20,}+)",
    ),
    (
        "Discord webhook",
        ("/webhooks/",),
        r"discord(?:app)?\.com/api/webhooks/\d{9,24}/(?P<value>[\w-]{60,}+)",
    ),
    ("Google API key", ("AIza",), r"AIza[\w-]{35}"),
    ("Google OAuth token", ("ya29.", "GOCSPX-"), r"ya29\.[\w.-]{40,}+|GOCSPX-[\w-]{28}"),
    ("Azure storage key", ("AccountKey=",), r"AccountKey=(?P<value>[A-Za-z0-9+/]{86}==)"),
    ("Hugging Face token", ("hf_",), r"hf_[A-Za-z0-9]{34,}+"),
    ("Groq key", ("gsk_",), r"gsk_[A-Za-z0-9]{48,}+"),
    ("xAI key", ("xai-",), r"xai-[A-Za-z0-9]{70,}+"),
    ("npm token", ("npm_",), r"npm_[A-Za-z0-9]{36,}+"),
    ("PyPI token", ("pypi-Ag",), r"pypi-Ag[\w-]{50,}+"),
    ("Docker token", ("dckr_",), r"dckr_[po]at_[\w-]{24,}+"),
    ("DigitalOcean token", ("_v1_",), r"do[opr]_v1_[0-9a-f]{64}"),
    ("SendGrid key", ("SG.",), r"SG\.[\w-]{22}\.[\w-]{43}"),
    ("Shopify token", ("shp",), r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    ("Vault token", ("hvs.",), r"hvs\.[\w-]{24,}+"),
    ("Tailscale key", ("tskey-",), r"tskey-[a-z]{3,8}-\w{8,24}-\w{20,}+"),
    ("Telegram bot token", (":AA",), r"(?<=\d{8}):(?P<value>AA[\w-]{33})(?![\w-])"),
    (
        "JSON web token",
        (".eyJ",),
        r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))eyJ[\w-]{10,}+\.eyJ[\w-]{7,}+\.[\w-]{20,}+",
    ),
    ("password in a URL", ("@",), r"://[^\s/:@]{0,128}+:(?P<value>[^\s/\"]{8,256})@(?=[\w\[])"),
)
# Anything shorter than this, without a space, is none of the above. Most texts have no such word.
_LONG_WORD = b"x" * 14
_WORDS_AS_XS = bytes(ord("x" if "!" <= chr(byte) <= "~" else " ") for byte in range(256))


def find_secret(text: str) -> str | None:
    """The kind of a secret in the text, such as "GitHub token", or None."""
    return next((kind for _, _, kind in _secrets(text)), None)


def redact(text: str) -> tuple[str, list[str]]:
    """The text with each secret replaced by `[redacted KIND]`, and those kinds in order."""
    pieces, kinds, position = [], [], 0
    for start, end, kind in sorted(_secrets(text)):
        if start >= position:
            pieces += [text[position:start], f"[redacted {kind}]"]
            kinds.append(kind)
        position = max(position, end)
    return "".join(pieces) + text[position:], kinds


def _secrets(text: str) -> Iterator[tuple[int, int, str]]:
    if _LONG_WORD not in text.encode(errors="surrogatepass").translate(_WORDS_AS_XS):
        return
    for literal, kind, pattern in _BY_LITERAL:
        if literal in text:
            for match in _compiled(pattern).finditer(text):
                group = "value" if match.lastgroup else 0
                if _is_real(kind, match, match[group]):
                    yield *match.span(group), kind


def _is_real(kind: str, match: re.Match[str], value: str) -> bool:
    if kind == "private key":
        return True
    if kind == "password in a URL" and _SAMPLE_PASSWORD.fullmatch(value):
        return False
    in_a_word = not match.lastgroup and _IN_A_WORD.match(match.string, match.start())
    return not in_a_word and not _PLACEHOLDER.search(value)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


_BY_LITERAL = [(literal, kind, pattern) for kind, literals, pattern in _FORMATS for literal in literals]
