import pytest

from sequester.errors import InputError
from sequester.plan.yaml12 import load_yaml


def test_half_of_a_character_is_refused_with_its_line():
    with pytest.raises(InputError, match=r"line 2: .*half of a character"):
        load_yaml('format: 1\ntitle: "\\ud800"', source="params.yaml")
