"""Convert a SmolLM2 checkpoint (BF16 safetensors) to a Q8_0 GGUF file for llama.cpp.

conda-forge's llama.cpp ships no converter, and the upstream one needs PyTorch.
"""

import argparse
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

type Config = dict[str, Any]
type Tensor = NDArray[np.float32]

QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def read_tensors(path: Path) -> Iterator[tuple[str, Tensor]]:
    with path.open("rb") as file:
        (header_size,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_size))
        header.pop("__metadata__", None)
        data_start = file.tell()
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise SystemExit(f"{path}: {name} is {entry['dtype']}; only BF16 is supported")
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            yield name, widen_bfloat16(file.read(end - start)).reshape(entry["shape"])


def widen_bfloat16(data: bytes) -> Tensor:
    """A bfloat16 is the upper half of the float32 with the same value."""
    bits = np.frombuffer(data, dtype="<u2").astype(np.uint32)
    bits <<= 16
    return bits.view(np.float32)


def interleave_rotary_pairs(weights: Tensor, heads: int) -> Tensor:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    rows, columns = weights.shape
    halves = weights.reshape(heads, 2, rows // heads // 2, columns)
    return halves.transpose(0, 2, 1, 3).reshape(rows, columns)


def add_architecture(writer: gguf.GGUFWriter, config: Config) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    by_id = sorted((number, text) for text, number in tokenizer["model"]["vocab"].items())
    control_ids = {token["id"] for token in tokenizer["added_tokens"]}

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text for _, text in by_id])
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if number in control_ids else gguf.TokenType.NORMAL
            for number, _ in by_id
        ]
    )
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer, quiet=True)


def add_weights(writer: gguf.GGUFWriter, checkpoint: Path, config: Config) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source_name, weights in read_tensors(checkpoint / "model.safetensors"):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        if name is None:
            raise SystemExit(f"{source_name} is not a tensor of the Llama architecture")

        if name.endswith("attn_q.weight"):
            weights = interleave_rotary_pairs(weights, config["num_attention_heads"])
        elif name.endswith("attn_k.weight"):
            weights = interleave_rotary_pairs(weights, config["num_key_value_heads"])

        # llama.cpp wants the one-dimensional norm weights in full precision.
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(name, gguf.quantize(weights, QUANTIZATION), raw_dtype=QUANTIZATION)


def convert(checkpoint: Path, output: Path) -> None:
    config = json.loads((checkpoint / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, arch="llama")
    add_architecture(writer, config)
    add_tokenizer(writer, checkpoint)
    add_weights(writer, checkpoint, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="folder with the model's files")
    parser.add_argument("output", type=Path, help="GGUF file to write")
    arguments = parser.parse_args()
    convert(arguments.checkpoint, arguments.output)
