"""The default model, as it ships in the package."""

from pathlib import Path

from thali_schema.models import ModelSpec, file_digest

FOLDER = Path(__file__).with_name("default_model")


def default_spec() -> ModelSpec:
    return ModelSpec.model_validate_json((FOLDER / "model.json").read_bytes())


def default_files() -> dict[str, bytes]:
    """The default model's weights by SHA-256."""
    contents = (path.read_bytes() for path in FOLDER.glob("*.safetensors"))
    return {file_digest(content): content for content in contents}


def default_file(digest: str) -> bytes:
    return default_files()[digest]
