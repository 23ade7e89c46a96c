"""Safe YAML and JSON: errors with file and line, limits, and atomic writes."""

from bpfiles.document import Document
from bpfiles.dumping import to_yaml
from bpfiles.errors import InputError
from bpfiles.outputs import require_writable, write_output
from bpfiles.storage import read_json, write_file, write_json
from bpfiles.work import LimitReached

__all__ = [
    "Document",
    "InputError",
    "LimitReached",
    "read_json",
    "require_writable",
    "to_yaml",
    "write_file",
    "write_json",
    "write_output",
]
