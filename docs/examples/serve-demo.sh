#!/bin/sh
# The second half of `make demo`: serves the examples from a home that is thrown away afterwards.
set -eu
unset THALI_DATABASE_URL THALI_BROKER_URL THALI_PHOTO_STORE THALI_URL THALI_API_KEY
THALI_HOME=$(mktemp -d)
export THALI_HOME

"$BIN/thali" serve --port "$PORT" &
server=$!
trap 'kill "$server" 2>/dev/null && wait "$server"; rm -rf "$THALI_HOME"' EXIT
trap 'exit 0' INT TERM

until [ -s "$THALI_HOME/server-url" ]; do
    kill -0 "$server" 2>/dev/null || exit 2
    sleep 0.2
done
"$BIN/thali" import docs/examples/complaints.csv --wait >/dev/null
echo
echo "Open the console with this link. Ctrl-C ends the demo."
"$BIN/thali" link
wait "$server"
