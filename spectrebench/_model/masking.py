"""Hiding passwords, keys and tokens before they are stored or shown. A digest would let them be guessed."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

MASK = "***"
#: Values that switch something, and so are no secret.
SETTING_WORDS = r"(?i:on|off|yes|no|y|n|true|false|none|auto|default|force|disabled?|enabled?|always|never)"

_SURELY_SECRET = r"passw(?:or)?d|passphrase|secret|credential"
# These also name harmless things, such as a count of tokens or of compiler passes.
_MAYBE_SECRET = (
    r"(?<![a-z])(?:pass|pw|key|creds?|auth|authorization|cookie|psk|pin|dsn)(?![a-z])"
    r"|(?:api|access|private|auth)key|(?:token|pwd)(?![a-z])"
)
_HARMLESS_VALUE = re.compile(rf"[\d.]{{0,7}}|{SETTING_WORDS}")
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]{1,80})(?P<sign>=|"\s*:\s*(?="))"""
    r"""(?:(?P<quote>\\?["'])(?P<quoted>.*?)(?P=quote)|(?P<bare>[^\s"'\\;&<]+))"""
)
_FLAG = re.compile(
    r"""(?<![\w-])(?P<name>--?[A-Za-z][\w-]{1,40})(?P<sign>[ \t]+)"""
    r"""(?:(?P<quote>["'])(?P<quoted>.*?)(?P=quote)|(?P<bare>[^\s"'\\;&<>|-][^\s"'\\;&<>|]*))"""
)
# In each, the group is what goes before the secret.
_SECRET_SHAPES = re.compile(
    r"(://[^\s/:@]*:|iscsi:)(?!\$)[^\s@]+(?=@)"
    r"|((?<![\w-])(?:-[uU] *|--(?:proxy-)?user[ =]+)[\"']?[\w.@-]+:)(?!\$|\d{1,5}\b|//)[^\s\"']+"
    r"|(\bBearer +|Authorization: *Basic +)[\w.~+/=-]{8,}"
    r"|()-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"
    r"|()\b(?:A[KS]IA[A-Z0-9]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|sk[-_])[\w-]{16,}|eyJ[\w-]{8,}\.[\w.-]+)"
)
#: A text that does not match this holds nothing that `mask_text` would hide. It is in the syntax of RE2 too.
MAY_HOLD_A_SECRET = (
    r'(?i:(pass|secret|cred|pw|key|auth|cookie|psk|pin|dsn|token)[\w.-]{0,80}(=|"\s*:)'
    r"|-[\w-]{0,40}(pass|secret|cred|pw|key|auth|cookie|psk|pin|dsn|token)|-u[^:]{1,90}:)"
    r"|://|iscsi:|Bearer|Authorization|PRIVATE KEY|A[KS]IA|gh._|_pat_|glpat-|xox.-|hf_|\bsk[-_]|eyJ"
)
# Letters and digits in a row that no word or version has, or base64.
_RANDOM = re.compile(r"(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{16,}|^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)\w[\w+/=-]{23,}$")
# A shorter secret could be part of any figure.
_SHORTEST_IN_OUTPUT = 6
COMMAND_KEYS = ("command", "prepare", "setup", "service", "start", "ready")


def is_named_as_a_secret(name: str, value: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if re.search(_SURELY_SECRET, words):
        return bool(value)
    return bool(re.search(_MAYBE_SECRET, words)) and not _HARMLESS_VALUE.fullmatch(value)


def is_secret(name: str, value: object) -> bool:
    """Whether an environment variable is named or shaped like a secret."""
    text = str(value)
    is_path = text.startswith(("/", "./", "../", "~"))
    return is_named_as_a_secret(name, text) or mask_text(text) != text or (not is_path and bool(_RANDOM.search(text)))


def mask_text(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the `known` secrets, and without whatever it names or shapes as one."""
    for secret in sorted(filter(None, known), key=len, reverse=True):
        text = text.replace(secret, MASK)
    if not re.search(MAY_HOLD_A_SECRET, text):
        return text
    text = _SECRET_SHAPES.sub(lambda found: f"{found[found.lastindex or 0]}{MASK}", text)
    return _FLAG.sub(_masked_assignment, _ASSIGNMENT.sub(_masked_assignment, text))


def secrets_in(command: str) -> list[str]:
    """What `mask_text` hides of a command, so that it can be hidden in what the command prints too."""
    found = re.fullmatch("(.+?)".join(map(re.escape, mask_text(command).split(MASK))), command, re.DOTALL)
    return [secret for secret in (found.groups() if found else ()) if len(secret) >= _SHORTEST_IN_OUTPUT]


def _masked_assignment(found: re.Match[str]) -> str:
    value, quote = found["quoted"] or found["bare"] or "", found["quote"] or ""
    is_hidden = is_named_as_a_secret(found["name"], value) and not value.startswith("$")
    return f"{found['name']}{found['sign']}{quote}{MASK if is_hidden else mask_text(value)}{quote}"


def mask_settings(settings: Any) -> Any:
    """A suite's keys or a test's parameters, without the secrets in their `env` and their commands."""
    if isinstance(settings, list):
        return list(map(mask_settings, settings))
    if not isinstance(settings, Mapping):
        return settings
    masked = {name: mask_settings(value) for name, value in settings.items()}
    masked |= {name: mask_text(masked[name]) for name in COMMAND_KEYS if isinstance(masked.get(name), str)}
    if isinstance(masked.get("env"), Mapping):
        masked["env"] = {name: _masked_variable(name, value) for name, value in masked["env"].items()}
    return masked


def _masked_variable(name: str, value: object) -> object:
    if isinstance(value, list):
        return [_masked_variable(name, one) for one in value]
    return MASK if is_secret(name, value) else value
