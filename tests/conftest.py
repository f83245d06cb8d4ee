"""Settings shared by every pytest suite. The helpers themselves are in the support package."""

import pytest

pytest.register_assert_rewrite("scenarios.checking", "support")
