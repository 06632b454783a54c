from pathlib import Path

from tests.runtimes.pins import FOLDER, conda

MODEL = "smol.gguf"
# The script goes in as text, so that the folder's name follows its content and not the checkout's path.
_CONVERT = (Path(__file__).parents[1] / "llama_model.py").read_text()
_PYTHON = f"{FOLDER}/converter/bin/python"

STEPS = [
    *conda("llama.cpp=9222=cpu*"),
    ["python", "-m", "venv", f"{FOLDER}/converter"],
    [_PYTHON, "-m", "pip", "install", "--quiet", "gguf==0.19.0", "numpy==2.4.6", "huggingface_hub==2.8.0"],
    [_PYTHON, "-c", _CONVERT, f"{FOLDER}/{MODEL}"],
]
PROGRAMS = ["bin/llama-server"]
