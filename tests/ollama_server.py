"""A real Ollama or llama-server on a loopback port, with one model converted from the Hugging Face hub."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

FILES = (
    "config.json",
    "generation_config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)


@contextmanager
def ollama_server(hub_name="HuggingFaceTB/SmolLM2-135M-Instruct", quantisation="q8_0", environment=None):
    """Yield `(base_url, model_name)`. `environment` adds settings, such as OLLAMA_NUM_PARALLEL."""
    name = hub_name.rpartition("/")[2].lower()
    with tempfile.TemporaryDirectory(prefix="ollama-") as temporary:
        fetch(hub_name, Path(temporary))
        with ollama_in(Path(temporary), environment) as (url, create):
            create(name, "FROM ./weights\n", quantisation)
            yield url, name


@contextmanager
def ollama_in(folder, environment=None):
    """Yield `base_url`, and a function that makes a model from a Modelfile, whose paths start at `folder`."""
    port = _free_port()
    env = {key: value for key, value in os.environ.items() if not key.startswith("OLLAMA_")}
    env |= {key: str(value) for key, value in (environment or {}).items()}
    env |= {
        "HOME": str(folder),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }

    def create(name, modelfile, quantisation=None):
        (folder / "Modelfile").write_text(modelfile)
        options = ["-q", quantisation] if quantisation else []
        command = ["ollama", "create", name, "-f", "Modelfile", *options]
        made = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=900)
        if made.returncode:
            raise RuntimeError(f"ollama could not make {name}: {made.stderr[-1000:]}")

    with _serving(["ollama", "serve"], env, f"Listening on 127.0.0.1:{port}", folder / "server.log"):
        yield f"http://127.0.0.1:{port}/v1", create


def gguf_in(folder):
    """The weights that Ollama converted."""
    manifest = next(path for path in (folder / "models/manifests").rglob("*") if path.is_file())
    largest = max(json.loads(manifest.read_bytes())["layers"], key=lambda layer: layer["size"])
    return folder / "models/blobs" / largest["digest"].replace(":", "-")


@contextmanager
def llama_server(gguf, template):
    """Yield `base_url`. `template` is the text of a Jinja chat template."""
    port = _free_port()
    with tempfile.TemporaryDirectory(prefix="llama-") as temporary:
        (file := Path(temporary) / "template.jinja").write_text(template)
        command = ["llama-server", "-m", gguf, "--host", "127.0.0.1", "--port", str(port), "-c", "2048"]
        command += ["--jinja", "--chat-template-file", file, "--threads", "1"]
        with _serving(command, None, f"listening on http://127.0.0.1:{port}", Path(temporary) / "server.log"):
            yield f"http://127.0.0.1:{port}/v1"


def fetch(hub_name, folder):
    from huggingface_hub import hf_hub_download

    (folder / "weights").mkdir()
    for file in FILES:  # copies, because Ollama refuses links that leave the folder
        shutil.copyfile(hf_hub_download(hub_name, file), folder / "weights" / file)


def granite_as_llama(weights):
    """Ollama converts no Granite 4.0. One with only attention is a Llama, once its scales are folded in."""
    from safetensors.torch import load_file, save_file

    config, tensors = (
        json.loads((weights / "config.json").read_bytes()),
        load_file(weights / "model.safetensors"),
    )
    head_size = config["hidden_size"] // config["num_attention_heads"]
    scales = {
        "embed_tokens": config["embedding_multiplier"],
        "q_proj": config["attention_multiplier"] * head_size**0.5,
        "o_proj": config["residual_multiplier"],
        "down_proj": config["residual_multiplier"],
    }
    llama = {"lm_head.weight": tensors["model.embed_tokens.weight"] / config["logits_scaling"]}
    for name, tensor in tensors.items():
        name = name.replace("shared_mlp.output_linear", "mlp.down_proj")
        if "shared_mlp.input_linear" in name:
            for part, half in zip(("gate", "up"), tensor.chunk(2), strict=True):
                llama[name.replace("shared_mlp.input_linear", f"mlp.{part}_proj")] = half.clone()
        else:
            llama[name] = tensor * scales.get(name.split(".")[-2], 1)
    save_file(llama, weights / "llama.part")
    (weights / "llama.part").replace(weights / "model.safetensors")
    config |= {"architectures": ["LlamaForCausalLM"], "model_type": "llama", "tie_word_embeddings": False}
    (weights / "config.json").write_text(json.dumps(config))


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _serving(command, env, ready, log):
    with log.open("w") as output:
        server = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while ready not in log.read_text(errors="replace"):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start: {log.read_text(errors='replace')[-1000:]}")
            time.sleep(0.1)
        yield
    finally:
        server.terminate()  # it ends its own runners
        try:
            server.wait(20)
        except subprocess.TimeoutExpired:
            server.kill()
            server.wait()
