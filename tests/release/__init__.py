"""What a release promised, recorded through its public interface alone."""

import pytest

pytest.register_assert_rewrite("release.routes")
