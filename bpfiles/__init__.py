"""Safe YAML and JSON: errors with file and line, limits, and atomic writes."""

from bpfiles.budget import (
    Budget,
    LimitReached,
    activities,
    activity,
    ask_to_go_on,
    clock,
    collector_paused,
    default_megabytes,
    note_progress,
    out_of_time,
    reason_to_stop,
    seconds_left,
)
from bpfiles.clashes import report_clash
from bpfiles.display import Displayable, renderers
from bpfiles.document import Document
from bpfiles.dumping import Inline, to_csv, to_yaml
from bpfiles.errors import InputError, Problem, counted, described, quoted, unknown
from bpfiles.modules import (
    is_python_reference,
    load_python,
    users_error,
    users_file,
)
from bpfiles.outputs import RECORD, Outputs, require_writable, write_output
from bpfiles.parsing import Node, normal_key, parse
from bpfiles.reading import first_comment, read_json, read_text
from bpfiles.schema import (
    Flag,
    Number,
    OneOrMore,
    Schema,
    Versioned,
    Whole,
    normal_name,
    one_of,
    plain_numbers,
)
from bpfiles.storage import (
    is_draft,
    json_text,
    require_new,
    write_file,
    write_json,
    write_new_file,
    writing,
)

__all__ = [
    "RECORD",
    "Budget",
    "Displayable",
    "Document",
    "Flag",
    "Inline",
    "InputError",
    "LimitReached",
    "Node",
    "Number",
    "OneOrMore",
    "Outputs",
    "Problem",
    "Schema",
    "Versioned",
    "Whole",
    "activities",
    "activity",
    "ask_to_go_on",
    "clock",
    "collector_paused",
    "counted",
    "default_megabytes",
    "described",
    "first_comment",
    "is_draft",
    "is_python_reference",
    "json_text",
    "load_python",
    "normal_key",
    "normal_name",
    "note_progress",
    "one_of",
    "out_of_time",
    "parse",
    "plain_numbers",
    "quoted",
    "read_json",
    "read_text",
    "reason_to_stop",
    "renderers",
    "report_clash",
    "require_new",
    "require_writable",
    "seconds_left",
    "to_csv",
    "to_yaml",
    "unknown",
    "users_error",
    "users_file",
    "write_file",
    "write_json",
    "write_new_file",
    "write_output",
    "writing",
]
