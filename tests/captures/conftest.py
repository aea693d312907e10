import pytest

pytest.register_assert_rewrite("harness", "incidents", "scenes")
