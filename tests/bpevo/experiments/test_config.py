from pathlib import Path

import pytest

from bpevo.experiments.batch.plans import make_plan
from bpevo.experiments.config_files import bundled_configs, commented, find_config, overridden
from bpevo.subjects.game_task import GameConfig
from bpfiles import InputError


def load(text, *assignments):
    Path("run.yaml").write_text(text)
    return overridden(find_config("run.yaml"), assignments, {}).validate(GameConfig)


def test_every_key_has_a_default():
    assert load("") == GameConfig(name="run")


@pytest.mark.parametrize("name", sorted(bundled_configs().keys() - {"controller"}))
def test_a_commented_config_reads_back_the_same(name):
    config = make_plan(find_config(name)).base
    assert load(commented(config)) == config


def test_set_overrides_any_key():
    config = load("grammar: {slots: 3}", "grammar.symmetry=no", "game=mnk:columns=4,rows=3")
    assert (config.grammar.slots, config.grammar.symmetry, len(config.game.cells)) == (3, False, 12)


def test_errors_say_where_the_value_came_from():
    with pytest.raises(InputError, match=r"^run.yaml:2: unknown key 'generatons'; did you mean"):
        load("seed: 1\ngeneratons: 5")
    with pytest.raises(InputError, match=r"^--set population=0: population: must be greater"):
        load("population: 50", "population=0")
