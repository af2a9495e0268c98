"""Choose and fetch a model's files from the Hugging Face Hub. This runs in a `Child`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, model_info
from huggingface_hub.errors import HfHubHTTPError

from sadhana.core.errors import ModelError
from sadhana.core.text import one_line

DESCRIPTION_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
QUANTIZATIONS = ("q4_k_m", "q8_0", "")
_SHARD = re.compile(r"-\d{5}-of-\d{5}")


def plan(repository: str, wanted: str, folder: str) -> tuple[str | None, list[str], int]:
    """The revision, the large files, and their size. A model that cannot be converted is refused before those."""
    with _explained(repository):
        info = model_info(repository)
        names = sorted(sibling.rfilename for sibling in info.siblings or ())
        files = pick_gguf(names, wanted) or [name for name in names if re.fullmatch(r"model.*\.safetensors", name)]
        if not files or (wanted and not files[0].endswith(".gguf")):
            raise ModelError(f"{repository} has no {wanted or 'GGUF'} file. Look at its files on the Hub.")
        if not files[0].endswith(".gguf"):
            from sadhana.models.embedded.convert import require_convertible

            fetch(repository, info.sha, DESCRIPTION_FILES, folder)
            require_convertible(Path(folder), repository)
        sizes = [get_hf_file_metadata(hf_hub_url(repository, file, revision=info.sha)).size or 0 for file in files]
    return info.sha, files, sum(sizes)


def pick_gguf(names: Sequence[str], wanted: str) -> list[str]:
    """All the parts of one GGUF: that whose name holds `wanted`, or else the usual quantization."""
    models = [name for name in names if name.endswith(".gguf") and "mmproj" not in name.lower()]
    for part in [wanted.lower()] if wanted else QUANTIZATIONS:
        if matching := [name for name in models if part in name.lower()]:
            chosen = _SHARD.sub("", min(matching, key=len))
            return [name for name in models if _SHARD.sub("", name) == chosen]
    return []


def fetch(repository: str, revision: str | None, files: Sequence[str], folder: str) -> None:
    with _explained(repository):
        for file in files:
            hf_hub_download(repository, file, revision=revision, local_dir=folder)


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # The Hub's client raises its HTTP library's errors, and Xet's, as they are.
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
            cause = f"the Hub answered {error.response.status_code}. Check the name; a gated model needs HF_TOKEN"
        else:
            cause = f"{one_line(str(error), 200).rstrip('.')}. Check the network and try again, or use Ollama"
        raise ModelError(f"{repository} could not be downloaded: {cause}.") from None
