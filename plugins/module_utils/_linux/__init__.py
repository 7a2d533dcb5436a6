# SPDX-License-Identifier: GPL-3.0-or-later
"""Code that runs on Linux hosts. It keeps to Python 3.8 and its standard library, and imports nothing from above."""
