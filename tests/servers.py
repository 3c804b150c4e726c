"""Where `scripts/servers.sh` puts the real servers. Each has one model."""

OLLAMA = "http://127.0.0.1:18234"
LLAMA_SERVER = "http://127.0.0.1:18280"
SYSTEM_ONE = "http://127.0.0.1:18287"
MODEL = "smol"
