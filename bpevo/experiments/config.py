from bpevo.subjects.game_task import GameConfig as Config  # noqa: F401
