"""Write a model of the SmolLM family as a Q8_0 GGUF, a tensor at a time. This runs in a `Child`."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from sadhana.core.errors import ModelError
from sadhana.core.messages import Json

ROWS_AT_ONCE = 256
_FLOATS = {"F32": "<f4", "F16": "<f2"}


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    file: Path
    offset: int

    @property
    def quantized(self) -> bool:
        """Q8_0 packs a matrix's rows in blocks of 32."""
        return len(self.shape) == 2 and self.shape[1] % 32 == 0


def require_convertible(source: Path, repository: str) -> None:
    """llama.cpp must be told a tokenizer's splitting rule by name, and SmolLM's is the one that is recognised here."""
    config, splitter = _json(source / "config.json"), _json(source / "tokenizer.json").get("pre_tokenizer") or {}
    steps = [step.get("type") for step in splitter.get("pretokenizers", ())]
    if config.get("model_type") != "llama" or config.get("rope_scaling") or steps != ["Digits", "ByteLevel"]:
        raise ModelError(
            f"{repository} has no GGUF file, and only SmolLM models are converted. Name a GGUF repository."
        )


def convert(source: str, target: str) -> None:
    folder = Path(source)
    config = _json(folder / "config.json")
    writer = gguf.GGUFWriter(target, arch="llama")
    _describe_network(writer, config)
    _describe_tokenizer(writer, folder, config)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = [tensor for file in sorted(folder.glob("*.safetensors")) for tensor in _index(file)]
    for tensor in tensors:
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.quantized else gguf.GGMLQuantizationType.F32
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
        name = names.get_name(tensor.name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor_info(name, tensor.shape, np.dtype(np.float32), size, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in tensors:
        writer.write_tensor_data(_converted(tensor, config))
    writer.close()
    with open(target, "rb") as written:
        os.fsync(written.fileno())


def _describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    keys = gguf.Keys
    whole_numbers = {
        keys.LLM.VOCAB_SIZE: config["vocab_size"],
        keys.LLM.CONTEXT_LENGTH: config["max_position_embeddings"],
        keys.LLM.EMBEDDING_LENGTH: config["hidden_size"],
        keys.LLM.FEED_FORWARD_LENGTH: config["intermediate_size"],
        keys.LLM.BLOCK_COUNT: config["num_hidden_layers"],
        keys.Attention.HEAD_COUNT: config["num_attention_heads"],
        keys.Attention.HEAD_COUNT_KV: config["num_key_value_heads"],
        keys.Rope.DIMENSION_COUNT: _head_size(config),
        keys.General.FILE_TYPE: gguf.LlamaFileType.MOSTLY_Q8_0,
        keys.General.QUANTIZATION_VERSION: gguf.GGML_QUANT_VERSION,
    }
    for key, value in whole_numbers.items():
        writer.add_uint32(key.format(arch=writer.arch), value)
    for key, setting in ((keys.Rope.FREQ_BASE, "rope_theta"), (keys.Attention.LAYERNORM_RMS_EPS, "rms_norm_eps")):
        writer.add_float32(key.format(arch=writer.arch), config[setting])


def _describe_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = _json(folder / "tokenizer.json")
    tokens = [(f"[PAD{number}]", gguf.TokenType.UNUSED) for number in range(config["vocab_size"])]
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = (text, gguf.TokenType.NORMAL)
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = (added["content"], gguf.TokenType.CONTROL)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text for text, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    # The merges, the special tokens and the chat template.
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)


def _index(file: Path) -> Iterator[Tensor]:
    """A safetensors file is the length of a JSON header, that header, and then the data."""
    with file.open("rb") as stream:
        header = json.loads(stream.read(int.from_bytes(stream.read(8), "little")))
        data = stream.tell()
    for name, entry in header.items():
        if name != "__metadata__":
            yield Tensor(name, tuple(entry["shape"]), entry["dtype"], file, data + entry["data_offsets"][0])


def _converted(tensor: Tensor, config: Json) -> NDArray[np.generic]:
    stored = np.memmap(tensor.file, _FLOATS.get(tensor.dtype, "<u2"), "r", tensor.offset, tensor.shape)
    order = np.arange(tensor.shape[0])
    if ".q_proj." in tensor.name or ".k_proj." in tensor.name:
        # Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours.
        order = order.reshape(-1, 2, _head_size(config) // 2).transpose(0, 2, 1).ravel()
    blocks = []
    for start in range(0, len(order), ROWS_AT_ONCE):
        rows = np.asarray(stored[order[start : start + ROWS_AT_ONCE]])
        # A bfloat16 is the upper half of a float32.
        floats = (rows.astype(np.uint32) << 16).view(np.float32) if tensor.dtype == "BF16" else rows.astype(np.float32)
        blocks.append(gguf.quantize(floats, gguf.GGMLQuantizationType.Q8_0) if tensor.quantized else floats)
    return np.concatenate(blocks)


def _head_size(config: Json) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _json(path: Path) -> Json:
    return dict(json.loads(path.read_bytes()))
