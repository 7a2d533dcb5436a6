---
# ansible-builder ignores the version here, and ansible-lint wants one.
version: 1
dependencies:
  python: requirements.txt
