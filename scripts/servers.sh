#!/usr/bin/env bash
# The real servers behind `pytest -m live`, on loopback, all serving SmolLM2-135M-Instruct as "smol".
#
#   scripts/servers.sh start    install what is missing (needs uv, micromamba and curl), then start
#   scripts/servers.sh stop
#
# Ollama        http://127.0.0.1:18234   1,024-token context, so that truncation can be tested
# llama-server  http://127.0.0.1:18280
# System One    http://127.0.0.1:18287   dev-double, in front of Ollama
set -euo pipefail

DIR=${DIGLINE_SERVERS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/digline-servers}
OLLAMA=http://127.0.0.1:18234 LLAMA=http://127.0.0.1:18280 SYSTEM_ONE=http://127.0.0.1:18287
export HF_HUB_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_UPDATE_CHECK=1 DO_NOT_TRACK=1
export OLLAMA_NO_CLOUD=1 OLLAMA_HOST=${OLLAMA#http://} OLLAMA_MODELS=$DIR/ollama-models

answers() { curl --silent --fail --noproxy '*' --max-time 2 --output /dev/null "$1"; }

# Ollama writes a key pair under $HOME, so it gets one of its own.
ollama() { HOME=$DIR/home "$DIR/ollama/bin/ollama" "$@"; }

serve() { # NAME HEALTH_URL COMMAND...
    local name=$1 health=$2
    shift 2
    answers "$health" && return
    HOME=$DIR/home nohup "$@" </dev/null >"$DIR/$name.log" 2>&1 &
    echo $! >"$DIR/$name.pid"
    for _ in $(seq 300); do
        answers "$health" && return
        sleep 0.4
    done
    echo "$name did not start: see $DIR/$name.log" >&2
    return 1
}

conda_install() { # FOLDER PROGRAM PACKAGE
    [ -x "$DIR/$1/bin/$2" ] || micromamba create -q -y -p "$DIR/$1" -c conda-forge --override-channels "$3"
}

start() {
    for tool in uv micromamba curl; do
        command -v $tool >/dev/null || { echo "Install $tool first: the servers are set up with it." >&2; exit 1; }
    done
    mkdir -p "$DIR/home"
    if [ ! -x "$DIR/venv/bin/dev-double" ]; then
        uv venv -q --no-project --allow-existing "$DIR/venv"
        uv pip install -q --python "$DIR/venv" huggingface-hub dev-double==0.2.0
    fi
    conda_install ollama ollama 'ollama=*=cpu*'
    conda_install llama llama-server 'llama.cpp=*=cpu*'

    serve ollama $OLLAMA/api/version "$DIR/ollama/bin/ollama" serve
    if ! ollama show smol >/dev/null 2>&1; then
        "$DIR/venv/bin/hf" download HuggingFaceTB/SmolLM2-135M-Instruct --quiet \
            --include '*.json' --include model.safetensors --include merges.txt --local-dir "$DIR/smol"
        printf 'FROM %s\nPARAMETER num_ctx 1024\nPARAMETER num_thread 1\n' "$DIR/smol" >"$DIR/Modelfile"
        ollama create smol -f "$DIR/Modelfile" >"$DIR/create.log" 2>&1
    fi
    if [ ! -f "$DIR/smol.gguf" ]; then
        # Ollama's blob is an ordinary GGUF file, so llama.cpp needs no converter.
        "$DIR/llama/bin/llama-quantize" "$(ollama show smol --modelfile | sed -n 's/^FROM //p')" \
            "$DIR/smol.part" Q8_0 1 >"$DIR/quantize.log" 2>&1
        mv "$DIR/smol.part" "$DIR/smol.gguf"
    fi
    serve llama $LLAMA/health "$DIR/llama/bin/llama-server" -m "$DIR/smol.gguf" --alias smol \
        --host 127.0.0.1 --port "${LLAMA##*:}" -c 2048 -np 2 -t 1 -kvu --no-cache-idle-slots \
        -b 512 -ub 512 --jinja --offline
    serve systemone $SYSTEM_ONE/openapi.json "$DIR/venv/bin/dev-double" serve --engine openai \
        --base-url $OLLAMA/v1 --model smol --host 127.0.0.1 --port "${SYSTEM_ONE##*:}"
    echo "Ollama $OLLAMA, llama-server $LLAMA, System One $SYSTEM_ONE"
}

stop() {
    for file in "$DIR"/*.pid; do
        [ -f "$file" ] || continue
        # After a reboot the id may belong to another program.
        if ps -ww -o args= -p "$(cat "$file")" | grep -qF "$DIR"; then kill "$(cat "$file")"; fi
        rm "$file"
    done
}

case ${1:-} in
    start | stop) "$1" ;;
    *) echo "usage: $0 start|stop" >&2; exit 64 ;;
esac
