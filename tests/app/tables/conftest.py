import pytest

from tests.app.tables.desk import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
