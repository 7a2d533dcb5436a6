#!/bin/sh
# Checks the syntax of each file of the agent, under the oldest PHP that it supports and under the system's.
set -eu
cd "$(dirname "$0")/.."

for php in .build/php74/bin/php php; do
    if ! command -v "$php" >/dev/null; then
        echo "The agent is not checked with $php, which is not installed: run make setup" >&2
        [ -z "${CI:-}" ] || exit 1
        continue
    fi
    for file in $(find agent -name '*.php'); do
        said=$("$php" -d display_errors=1 -d log_errors=0 -l "$file") || { echo "$php: $said" >&2; exit 1; }
    done
done
