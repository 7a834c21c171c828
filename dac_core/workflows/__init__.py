"""One function a use case. The shell, the pages and Python all call these."""
