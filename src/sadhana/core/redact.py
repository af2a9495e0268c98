"""Mask secrets: the values that are known, and whatever has the form of a key, a token or a password.

Every pattern runs in linear time, and is compiled only once a text holds one of its hints.
"""

import re
from collections.abc import Callable, Iterable, Mapping

MASK = "[REDACTED]"
MIN_KNOWN_LENGTH = 6

_SECRET_NAME = (
    r"(?i)(?:secret|token|passw(?:or)?d|passphrase|api_?key|(?:^|_)(?:key|pass|pat|auth|credentials?|cookie)|_pwd)"
    r"(?:_(?:base|value|b64|base64|prod|dev|old|new|\d+))?\d*$|webhook(?:_url)?$"
)
_PROVIDER_KEY = (
    r"(?:OPENAI|ANTHROPIC|CLAUDE_CODE|GEMINI|GOOGLE|PALM|VERTEXAI|AZURE|AZURE_(?:AI|OPENAI|AD)|GROQ|MISTRAL|CODESTRAL|CO"
    r"|COHERE|DEEPSEEK|XAI|OPENROUTER|OR|TOGETHER|TOGETHER_?AI|FIREWORKS|FIREWORKS_?AI|PERPLEXITY|PERPLEXITYAI|CEREBRAS"
    r"|SAMBANOVA|DEEPINFRA|REPLICATE|HUGGINGFACE|NVIDIA|NVIDIA_NIM|AI21|ANYSCALE|BASETEN|MOONSHOT|DASHSCOPE|MINIMAX|ZAI"
    r"|NEBIUS|NOVITA|HYPERBOLIC|FEATHERLESS_AI|LAMBDA|LLAMA|VOYAGE|JINA_AI|VOLCENGINE|WATSONX|DATABRICKS|OLLAMA"
    r"|OPENAI_LIKE|HOSTED_VLLM|LM_STUDIO|LITELLM|LITELLM_PROXY|VERCEL_AI_GATEWAY|SADHANA_TEMPORAL)_API_?KEY"
    r"|(?:ANTHROPIC_AUTH|CLAUDE_CODE_OAUTH|AZURE_AD|AZURE_OPENAI_AD|REPLICATE_API)_TOKEN|AWS_BEARER_TOKEN_BEDROCK"
    r"|(?:OPENAI|ANTHROPIC)_ADMIN_KEY|LITELLM_MASTER_KEY|SADHANA_STORE"
)
_PREFIXED = r"""(?ax)(?<![A-Za-z0-9])(?P<secret>
    (?:sk|xai|pplx|nvapi|csk|tvly|glpat|glrt|gldt|glptt|xox[abeprs]|xapp|GOCSPX)-[\w-]{16,}+ | pypi-Ag[\w-]{30,}+
  | (?:gh[pousr]|hf|gsk|npm|r8|fw|whsec|shp(?:at|ss|ca)|do[opr]_v1|lin_api|sbp|ntn
      |[sr]k_(?:live|test))_[A-Za-z0-9]{16,}+
  | (?:github_pat|dckr_pat|glsa|lsv2|sb_secret|pcsk)_[\w-]{20,}+ | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{30,}+
  | (?:ya29|hv[sb])\.[\w-]{20,}+ | dapi[0-9a-f]{32} | AGE-SECRET-KEY-1\w{20,}+ | ATATT[\w=-]{30,}+
  | (?<![_-])(?:eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+ | SG\.[\w-]{16,}+\.[\w-]{16,}+) | \d{8,10}:AA[\w-]{30,}+)"""
_WEBHOOK = r"(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{16,})"
_URL_PASSWORD = r"""://[^\s/:"'\[]{0,200}+:(?P<secret>[^\s/"']{1,500})@"""
_URL_TOKEN = r"://(?P<secret>[\w-]{20,200}+)@"
_IN_PROSE = (
    r"(?i)\b(?:password|passphrase|token|api key|secret) is:? [\"'`]?(?P<secret>(?=[^\s\d]{0,99}+\d)[^\s\"'`,]{6,})"
)
_URL_QUERY = r"(?i)[?&](?:key|sig|(?:x-amz-|x-goog-)?signature)=(?P<secret>[\w%+/=-]{16,})"
_HEADER = (
    r"(?i)\b(?:authorization[\"']?\]?[ \t]{0,9}[:=][ \t]{0,9}[\"']?(?>(?:(?:bearer|basic|token|bot|api-?key) )?)"
    r"|bearer (?=[\w.~+/-]{16}))(?P<secret>[\w.~+/=-]{8,}+)(?![(\[])"
)
_COOKIE = r"(?i)\bcookie: ?(?P<secret>[\w.-]{1,99}+=[^\r\n\"']{8,})"
_OPTION = (
    r"(?:--(?:[a-z]{1,20}-)?(?:password|passphrase|token|api-?key|secret) |\bsshpass -p ?"
    r"|\b(?:mysql\w{0,9}|mariadb)\b[^\n|;]{0,200}? -p|\bredis-cli\b[^\n|;]{0,200}? -a "
    r"|\bcurl\b[^\n|;]{0,200}? (?:-u ?|--user[ =])[\"']?[^\s:]{0,99}+:"
    r"|\b(?:login \S{1,99}+\s{1,20}password|aws_secret_access_key) |(?i:identified by |with password )(?=')"
    r"|<(?i:password)>)[\"']?(?P<secret>(?![A-Z_]{1,20}(?![^\s\]]))[^\s\"'<=-][^\s\"'<]{2,}+)"
)
_ASSIGNED = r"""(?x)(?P<name>(?i:pass(?:word|wd|phrase)|secret|token|(?<![a-z])pass|(?<=[_;])pwd|secret_key_base
      |(?:api|access|secret|private|account|auth|signing|encryption|master|license|client)[_-]?key(?:-data)?)
      |_KEY|(?<=["_])auth)
    (?:\\?["']\]?)?[ \t]{0,20}+(?P<sign>:=|=>|=(?!=)|:(?!:))[ \t]{0,20}+(?P<quote>\\?["'])?
    (?P<secret>(?(quote)(?>(?:(?!(?P=quote)).){1,4000})|(?>(?:[^\s"'`,;&]|[;&](?![\w ]{1,40}=)(?=\w)){1,4000})))"""
_PEM = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?P<secret>(?>(?:(?!-----)[\s\S])+)(?=-----END)|(?>(?:(?>(?:\s|\\[rn])+)[A-Za-z0-9+/=]{16,}+)+))"
)
_PEM_TAIL = r"(?m)^(?P<secret>(?>(?:[A-Za-z0-9+/=]++\r?\n)+))(?P<end>-----END [A-Z0-9 ]{0,30}PRIVATE KEY)?"
_PLACEHOLDER = r"\$[{(A-Za-z_]|\$\d$|\{[\w{ .]|%[(s]|<.*>$|\[REDACTED|[*x.X]+$|~?\.{0,2}/[\w.-]+(?:/[\w.-]+)*/?$"
_PLAIN_WORDS = (
    r"(?i)true|false|yes|no|on|off|none|null|nil|undefined|str|string|bytes|int|bool|boolean|any|text|optional|required"
    r"|enabled|disabled|default|await|new|not|lambda|value|\W+"
)


def is_secret(name: str, value: str) -> bool:
    """Whether a variable holds a secret, by its name or by the form of its value."""
    return _is_named_secret(name, value) or _mask_forms(value) != value


def secret_values(env: Mapping[str, str]) -> list[str]:
    """The secrets in an environment: values under a telling name, and the passwords inside URLs."""
    named = [value for name, value in env.items() if _is_named_secret(name, value)]
    in_urls = [m["secret"] for value in env.values() if "@" in value for m in re.finditer(_URL_PASSWORD, value)]
    return [*named, *(password for password in in_urls if not _is_word(password))]


def without_provider_keys(env: Mapping[str, str], keep: Iterable[str] = ()) -> dict[str, str]:
    """`env` without the keys of model providers and of a fleet, but for the names in `keep`."""
    kept = set(keep)
    return {name: value for name, value in env.items() if name in kept or not re.fullmatch(_PROVIDER_KEY, name)}


def make_mask(known: Iterable[str]) -> Callable[[str], str]:
    """A function that replaces each `known` value, and each secret of a common form, with `MASK`."""
    values = {value.strip() for value in known}
    longest_first = sorted((v for v in values if len(v) >= MIN_KNOWN_LENGTH and v not in MASK), key=len, reverse=True)

    def mask(text: str) -> str:
        for value in longest_first:
            text = text.replace(value, MASK)
        return _mask_forms(text)

    return mask


def _is_named_secret(name: str, value: str) -> bool:
    if len(value) < MIN_KNOWN_LENGTH or not re.search(_SECRET_NAME, name) or re.search("(?i)public|pub_?key", name):
        return False
    # A dummy key such as "ollama" would be masked wherever the word appears.
    dummy = _is_word(value) and ("PASS" not in name.upper() or value in ("password", "postgres", "secret"))
    return not dummy and not re.fullmatch(r"~?\.{0,2}(?:/[\w.-]+)+/?", value)


def _is_word(value: str) -> bool:
    return len(value) < 10 and value.isalpha() and value.islower()


def _mask_forms(text: str) -> str:
    lower = text.lower()
    for hints, pattern, holds_secret in _FORMS:
        if any(hint in lower for hint in hints):
            text = _mask_form(text, pattern, holds_secret)
    return text


def _mask_form(text: str, pattern: str, holds_secret: Callable[[re.Match[str]], object]) -> str:
    def replace(match: re.Match[str]) -> str:
        if not holds_secret(match):
            return match[0]
        return text[match.start() : match.start("secret")] + MASK + text[match.end("secret") : match.end()]

    return re.sub(pattern, replace, text)


def _is_literal(match: re.Match[str]) -> bool:
    return not re.match(_PLACEHOLDER, match["secret"])


def _looks_random(match: re.Match[str]) -> bool:
    """Unlike a name such as `sk-learn-compatible-models`, a key has a digit or a capital, or a long unbroken run."""
    return bool(re.search(r"[0-9]|.[A-Z]|[a-z]{16}", match["secret"]))


def _is_option_secret(match: re.Match[str]) -> bool:
    """After a long option, a plain word is more often prose about that option than its value."""
    return _is_literal(match) and not (match[0].startswith("--") and _is_word(match["secret"].rstrip(".,")))


def _is_assigned_secret(match: re.Match[str]) -> bool:
    """Tell `password: hunter2` from `password: str`, `token = next(tokens)` and `eos_token="</s>"`."""
    name, value = match["name"].lower(), match["secret"]
    if not _is_literal(match) or re.fullmatch(_PLAIN_WORDS, value):
        return False
    is_password = name.startswith(("passw", "passp", "pwd"))
    if match["quote"]:
        is_telling = name.startswith(("secret", "api", "client")) and "-" in value
        return is_password or (len(value) >= 8 and " " not in value and (is_telling or _is_opaque(value)))
    if re.match(r"[A-Za-z_][\w.]*(?:\(|\[|<\w+>|::)|[a-z_]+(?:\.[A-Za-z_]+)+\W*$|[(\[{<]|[a-z_]+\)\.", value):
        return False
    if match["sign"] == "=" and match["name"].isupper() and match.start("secret") == match.end("name") + 1:
        return is_password or name == "pass" or (len(value) >= 6 and not _is_word(value))
    if not is_password:
        return match["name"] != "PASS" and len(value) >= 8 and (_is_opaque(value) or value.count("-") > 1)
    following = match.string[match.end() : match.end() + 2]
    in_code_or_prose = re.match(r",| [a-z=]", following) or re.search(r"(?i)pass|pwd?|secret|_|[):]$", value)
    return not (in_code_or_prose and re.fullmatch(r"[A-Za-z_]+[):.]*", value))


def _is_opaque(value: str) -> bool:
    """Whether `value` is unlike a number and unlike a name made of words."""
    return not re.fullmatch(
        r"[\d.]+\W*+|(?>(?:[A-Z]?[a-z]{1,15}+(?![a-z])|[A-Z]{2,15}+(?![A-Z])|[_./:)}-])+)[A-Z]?", value
    )


_PREFIX_HINTS = ("-", "_", "akia", "asia", "aiza", "ya29.", "hvs.", "hvb.", "dapi", "atatt", "eyj", "sg.", ":aa")
_OPTION_HINTS = ("pass", "-token ", "key ", "-secret ", "mysql", "mariadb", "redis-cli", "curl", "identified by")
_FORMS: tuple[tuple[tuple[str, ...], str, Callable[[re.Match[str]], object]], ...] = (
    (("private key",), _PEM, lambda match: re.search(r"[A-Za-z0-9+/]{16}", match["secret"])),
    (("private key",), _PEM_TAIL, lambda match: match["end"]),
    (_PREFIX_HINTS, _PREFIXED, _looks_random),
    (("hooks",), _WEBHOOK, _is_literal),
    (("://",), _URL_PASSWORD, _is_literal),
    (("@",), _URL_TOKEN, _looks_random),
    (("d is", "e is", "n is", "y is", "t is"), _IN_PROSE, _is_literal),
    (("key=", "sig=", "signature="), _URL_QUERY, _looks_random),
    (("authorization", "bearer "), _HEADER, lambda match: _is_opaque(match["secret"]) or "-" in match["secret"]),
    (("cookie:",), _COOKIE, _is_literal),
    (_OPTION_HINTS, _OPTION, _is_option_secret),
    (("pass", "secret", "token", "key", "pwd", "auth"), _ASSIGNED, _is_assigned_secret),
)
