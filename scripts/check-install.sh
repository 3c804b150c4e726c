#!/usr/bin/env bash
# Builds the six distributions into dist/. Then, in fresh environments outside the checkout, installs digline
# with one plugin at a time, from the wheels and from the last commit's git URL, and has it do its job.
set -euo pipefail
cd "$(dirname "$0")/.."
REPO=$PWD WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

rm -rf dist
uv build -q --all-packages
uv tool run -q twine check --strict dist/*
PYTHON=$(uv python find)

check() { # PLUGIN SOURCE
    (cd "$(mktemp -d -p "$WORK")" && "$WORK/env/bin/python" "$REPO/scripts/smoke.py" "$1")
    echo "$1 from $2: fine"
    rm -rf "$WORK/env"
}

for plugin in openai anthropic bedrock systemone local; do
    uv venv -q --no-project --python "$PYTHON" "$WORK/env"
    (cd "$WORK" && uv pip install -q --python env "$REPO"/dist/digline_eval-*.whl "$REPO"/dist/digline_eval_"$plugin"-*.whl)
    check $plugin wheels

    # As the README has it.
    DIGLINE_URL=file://$REPO
    uv venv -q --no-project --seed --python "$PYTHON" "$WORK/env"
    "$WORK/env/bin/pip" install -q --no-compile "git+$DIGLINE_URL" "git+$DIGLINE_URL#subdirectory=packages/digline-$plugin"
    check $plugin git
done

uv venv -q --no-project --seed --python "$PYTHON" "$WORK/env"
"$WORK/env/bin/pip" install -q --no-compile . ./packages/digline-openai
check openai paths
